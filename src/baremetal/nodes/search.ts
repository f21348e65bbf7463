import { sql as fragment } from 'kysely';
import { fetchPage, flag, type Page, type PageRequest, type Reader } from '../../platform/index.ts';
import type { Matches, Selection } from '../records.ts';
import { sql } from '../schema.ts';
import type { Node } from './node.ts';
import { nodeOf } from './store.ts';

type TextColumn =
  | 'chassis_id'
  | 'instance_uuid'
  | 'provision_state'
  | 'driver'
  | 'resource_class'
  | 'fault'
  | 'conductor_group'
  | 'owner'
  | 'lessee';

export interface NodeFilter extends Matches<Record<TextColumn, string>> {
  readonly maintenance?: boolean | undefined;
  readonly retired?: boolean | undefined;
  /** Whether it has an instance. */
  readonly associated?: boolean | undefined;
  readonly descriptionContains?: string | undefined;
  /** The owner or the lessee. */
  readonly project?: string | undefined;
}

function nodesOf(reader: Reader, projectId: string | undefined) {
  const nodes = sql(reader).selectFrom('nodes');
  if (projectId === undefined) return nodes;
  return nodes.where((where) => where('owner', '=', projectId).or('lessee', '=', projectId));
}

/** Narrows a table whose rows belong to nodes. With no project, it leaves all. */
export function onNodesOf(reader: Reader, projectId: string | undefined): (rows: Selection) => Selection {
  if (projectId === undefined) return (rows) => rows;
  return (rows) => rows.where('node_id', 'in', nodesOf(reader, projectId).select('nodes.id'));
}

/** `confinement` is the project outside which the caller sees nothing, not even a marker. */
export async function searchNodes(
  reader: Reader,
  confinement: string | undefined,
  filter: NodeFilter,
  request: PageRequest,
): Promise<Page<Node>> {
  const { maintenance, retired, associated, descriptionContains, project, ...matches } = filter;
  const visible = nodesOf(reader, confinement).selectAll();
  let query = visible.where((where) => where.and(matches as object));
  if (maintenance !== undefined) query = query.where('maintenance', '=', flag(maintenance));
  if (retired !== undefined) query = query.where('retired', '=', flag(retired));
  if (associated !== undefined) query = query.where('instance_uuid', associated ? 'is not' : 'is', null);
  if (project !== undefined) query = query.where('id', 'in', nodesOf(reader, project).select('id'));
  if (descriptionContains) {
    // Unlike LIKE, this has no wildcards, and minds case on both engines.
    query = query.where(fragment<boolean>`replace(description, ${descriptionContains}, '') <> description`);
  }
  const page = await fetchPage(
    query,
    request,
    (id) => visible.where('id', '=', id).executeTakeFirst(),
    'number',
  );
  return { ...page, items: page.items.map(nodeOf) };
}
