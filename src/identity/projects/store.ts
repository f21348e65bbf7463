import { notFound, type Reader } from '../../platform/index.ts';
import { NamedTable } from '../entity-table.ts';
import type { Project } from '../schema.ts';

export const DEFAULT_DOMAIN_ID = 'default';

export type ProjectKind = 'project' | 'domain';

/** Holds domains too. */
export const projects = new NamedTable<Project>('projects', 'project');

export function kindOf(project: Project): ProjectKind {
  return project.domain_id === null ? 'domain' : 'project';
}

export async function findOfKind(
  reader: Reader,
  kind: ProjectKind,
  id: string,
): Promise<Project | undefined> {
  const row = await projects.find(reader, id);
  return row && kindOf(row) === kind ? row : undefined;
}

export async function getOfKind(reader: Reader, kind: ProjectKind, id: string): Promise<Project> {
  const row = await findOfKind(reader, kind, id);
  if (!row) throw notFound(`Could not find ${kind}: ${id}.`);
  return row;
}
