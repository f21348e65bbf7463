import { formatDuration, nullable, optional, Type } from '../platform/index.ts';
import type { AdminCall } from './client/berth-client.ts';
import { expectShape } from './client/reply-shape.ts';
import { table } from './text.ts';

const PATH = '/berth/v1/operations';

const OPERATION = Type.Object({
  id: Type.String(),
  kind: Type.String(),
  subject: Type.String(),
  status: Type.String(),
  step: Type.String(),
  attempts: Type.Integer(),
  error: nullable(Type.String()),
  created_at: Type.String(),
});
const PAGE = Type.Object({
  operations: Type.Array(OPERATION),
  operations_links: optional(Type.Array(Type.Unknown())),
});

type Operation = Type.Static<typeof OPERATION>;

/** Follows the pages until it has `most`. */
export async function fetchOperations(
  call: AdminCall,
  filter: URLSearchParams,
  most: number,
): Promise<{ operations: Operation[]; hasMore: boolean }> {
  const operations: Operation[] = [];
  const query = new URLSearchParams(filter);
  while (true) {
    if (Number.isFinite(most)) query.set('limit', String(most - operations.length));
    const page = expectShape(PAGE, await call('GET', `${PATH}?${query}`), `GET ${PATH}`);
    operations.push(...page.operations);
    const last = page.operations.at(-1);
    const hasMore = page.operations_links !== undefined;
    if (!hasMore || !last || operations.length >= most) return { operations, hasMore };
    query.set('marker', last.id);
  }
}

export function describeOperations(operations: readonly Operation[], now: number): string {
  const rows = operations.map(({ kind, subject, status, step, attempts, error, created_at: began }) => [
    formatDuration(Math.max(1000, now - Date.parse(began))),
    kind,
    subject,
    attempts > 0 && status === 'running' ? `running, try ${attempts + 1}` : status,
    step,
    error?.replace(/\s+/g, ' ') ?? '',
  ]);
  return table(['Age', 'Kind', 'Subject', 'Status', 'Step', 'Error'], rows).join('\n');
}
