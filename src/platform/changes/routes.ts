import type { Rule } from '../access.ts';
import type { Database } from '../db/database.ts';
import { invalidField } from '../errors.ts';
import { type Route, route } from '../http/api.ts';
import { nextLinks, pageLimit, wholeNumberText } from '../http/query.ts';
import { optional, strict, Type } from '../http/schema.ts';
import { parseInstant } from '../timestamps.ts';
import { type ChangeRow, listChanges } from './store.ts';

const text = optional(Type.String({ minLength: 1 }));

const LIST_QUERY = strict({
  user_id: text,
  project_id: text,
  address: text,
  method: optional(Type.Enum(['POST', 'PUT', 'PATCH', 'DELETE'])),
  request_id: text,
  about: text,
  since: text,
  before: text,
  limit: optional(wholeNumberText),
  marker: optional(wholeNumberText),
});

function instantIn(field: string, given: string | undefined): number | undefined {
  if (given === undefined) return undefined;
  const instant = parseInstant(given);
  if (instant === undefined) throw invalidField(field, `'${given}' is not an ISO 8601 date or time.`);
  return instant;
}

function view(row: ChangeRow): object {
  const made = row.made === '' ? [] : row.made.split(' ');
  return { ...row, created_at: new Date(row.created_at).toISOString(), made };
}

export function changeRoutes(db: Database, access: Rule): Route[] {
  return [
    route({
      method: 'GET',
      path: '/berth/v1/changes',
      access,
      query: LIST_QUERY,
      async handle(request) {
        const { limit, marker, about, since, before, ...equal } = request.query;
        const filter = {
          equal,
          about,
          since: instantIn('since', since),
          before: instantIn('before', before),
        };
        const page = await db.read((reader) => listChanges(reader, filter, pageLimit(limit), marker));
        const links = nextLinks('changes', request, page, (change) => String(change.id));
        return { changes: page.items.map(view), ...links };
      },
    }),
  ];
}
