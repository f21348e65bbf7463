import { type Flag, flag, forbidden, invalidField } from '../platform/index.ts';
import type { Attributes } from './attributes.ts';
import type { Project, Role } from './schema.ts';

/** An undefined value stays undefined, which a filter and an update both pass over. */
export function optionalFlag(value: boolean | undefined): Flag | undefined {
  return value === undefined ? undefined : flag(value);
}

/** For a field that an update may repeat but not alter. */
export function checkUnchanged<Value>(field: string, given: Value | undefined, stored: Value): void {
  if (given !== undefined && given !== stored) throw invalidField(field, 'It cannot be changed.');
}

export function checkMutable(row: Project | Role): void {
  if (row.immutable) throw forbidden(`${row.name} is immutable. Set its option "immutable" to false first.`);
}

/** The one update that an immutable thing takes is the one that frees it and does nothing else. */
export function checkMayUpdate(
  row: Project | Role,
  { immutable, attributes, ...others }: { immutable?: boolean | undefined; attributes: Attributes },
): void {
  const changesMore = Object.values({ ...attributes, ...others }).some((value) => value !== undefined);
  if (immutable !== false || changesMore) checkMutable(row);
}
