import { policy } from '../../identity/index.ts';
import {
  invalidField,
  isoSeconds,
  listOperations,
  nextLinks,
  optional,
  type Platform,
  pageLimit,
  pagingFields,
  parseInstant,
  type Route,
  route,
  SHOWN_OPERATION_STATUSES,
  type ShownOperation,
  strict,
  Type,
} from '../../platform/index.ts';

const QUERY = strict({
  status: optional(Type.Enum(SHOWN_OPERATION_STATUSES)),
  kind: optional(Type.String()),
  subject: optional(Type.String()),
  updated_since: optional(Type.String()),
  ...pagingFields,
});

function instantIn(text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  const instant = parseInstant(text);
  if (instant === undefined) throw invalidField('updated_since', `'${text}' is not an ISO 8601 time.`);
  return instant;
}

function viewOf(operation: ShownOperation): object {
  const isWaiting = operation.status === 'running' && operation.attempts > 0;
  return {
    ...operation,
    next_attempt_at: isWaiting ? isoSeconds(operation.next_attempt_at) : null,
    created_at: isoSeconds(operation.created_at),
    updated_at: isoSeconds(operation.updated_at),
  };
}

/** It is here, and not beside the operations, because those lie below the access rules. */
export function operationListRoute({ db }: Pick<Platform, 'db'>): Route {
  return route({
    method: 'GET',
    path: '/berth/v1/operations',
    access: policy.operation.read,
    query: QUERY,
    async handle(request) {
      const { status, kind, subject, updated_since: since, limit, marker } = request.query;
      const filter = { status, kind, subject, updatedSince: instantIn(since) };
      const paging = { limit: pageLimit(limit), marker };
      const page = await db.read((reader) => listOperations(reader, filter, paging));
      return {
        operations: page.items.map(viewOf),
        ...nextLinks('operations', request, page, ({ id }) => id),
      };
    },
  });
}
