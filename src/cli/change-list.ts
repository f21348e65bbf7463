import { nullable, optional, Type } from '../platform/index.ts';
import type { AdminCall } from './client/berth-client.ts';
import { expectShape } from './client/reply-shape.ts';
import { table } from './text.ts';

const PATH = '/berth/v1/changes';

const CHANGE = Type.Object({
  id: Type.Integer(),
  created_at: Type.String(),
  user_id: nullable(Type.String()),
  address: Type.String(),
  method: Type.String(),
  path: Type.String(),
  action: nullable(Type.String()),
  made: Type.Array(Type.String()),
  failed_with: nullable(Type.Integer()),
});
const PAGE = Type.Object({ changes: Type.Array(CHANGE), changes_links: optional(Type.Unknown()) });

type Change = Type.Static<typeof CHANGE>;
type Filter = 'user' | 'project' | 'about' | 'address' | 'method' | 'request' | 'since' | 'before';

export type ChangeFlags = Partial<Record<Filter, string>> & {
  readonly limit: string;
  readonly json?: boolean;
};

export async function fetchChanges(call: AdminCall, flags: ChangeFlags): Promise<Change[]> {
  const { user, project, request, method, about, address, since, before } = flags;
  const ids = { user_id: user, project_id: project, request_id: request };
  const filters = { ...ids, method: method?.toUpperCase(), about, address, since, before };
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(filters)) {
    if (value !== undefined) query.set(name, value);
  }

  const changes: Change[] = [];
  while (changes.length < Number(flags.limit)) {
    query.set('limit', String(Number(flags.limit) - changes.length));
    const page = expectShape(PAGE, await call('GET', `${PATH}?${query}`), `GET ${PATH}`);
    changes.push(...page.changes);
    if (page.changes_links === undefined) break;
    query.set('marker', String(changes.at(-1)?.id));
  }
  return changes;
}

function describeOutcome({ made, failed_with: status }: Change): string {
  if (status !== null) return `failed with ${status}`;
  if (made.length === 0) return '';
  return made.length === 1 ? `made ${made[0]}` : `made ${made[0]} and ${made.length - 1} more`;
}

export function describeChanges(changes: readonly Change[]): string {
  const rows = changes.map((change) => [
    `${change.created_at.slice(0, 19)}Z`,
    change.user_id ?? '',
    change.address,
    [change.method, change.path, change.action ?? ''].join(' ').trimEnd(),
    describeOutcome(change),
  ]);
  return table(['Time', 'User', 'Address', 'Request', 'Outcome'], rows).join('\n');
}
