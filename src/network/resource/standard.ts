import { randomUUID } from 'node:crypto';
import { policy } from '../../identity/index.ts';
import { allows, authorize, type Caller, type Clock, projectOf, type Rule } from '../../platform/index.ts';
import type { StandardColumns } from './columns.ts';

export interface Labels {
  readonly name?: string | undefined;
  readonly description?: string | undefined;
}

export interface StandardRequest extends Labels {
  readonly projectId: string;
}

/** Gateways and the ports of floating IPs belong to no project, so only operators see them. */
export const NO_PROJECT = '';

/** Whose view of the database a query takes: one project's, or an operator's. */
export type Viewer = { readonly projectId: string } | 'operator';

export function viewerOf(caller: Caller, readRule: Rule): Viewer {
  if (allows(caller, policy.network.readAll)) return 'operator';
  authorize(caller, readRule, caller);
  return { projectId: projectOf(caller) };
}

export function newStandardColumns(clock: Clock, request: StandardRequest): StandardColumns {
  const now = clock.now();
  return {
    id: randomUUID(),
    project_id: request.projectId,
    name: request.name ?? '',
    description: request.description ?? '',
    tags: '',
    revision_number: 1,
    created_at: now,
    updated_at: now,
  };
}

export function ownerOf(row: Pick<StandardColumns, 'project_id'>): { projectId: string } {
  return { projectId: row.project_id };
}
