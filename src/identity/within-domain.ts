import { notFound } from '../platform/index.ts';
import type { Entity } from './schema.ts';

/**
 * Applies `?domain_id=` to one object. openstacksdk's `find` sends it with an id too, and takes a refusal to
 * mean that nothing has that id.
 */
export function withinDomain<Row extends Entity>(row: Row, domainId: string | undefined): Row {
  if (domainId === undefined || ('domain_id' in row && row.domain_id === domainId)) return row;
  throw notFound(`Could not find ${row.id} in domain ${domainId}.`);
}
