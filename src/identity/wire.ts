import { optional, parseBoolean, Type } from '../platform/index.ts';

export const secretText = Type.String({ maxLength: 4096 });
export const queryText = optional(Type.String());

/** A query parameter that is on when it has no value, as in `?nocatalog`. */
export function isSwitchedOn<Name extends string>(query: { [Key in Name]?: string }, name: Name): boolean {
  const value = query[name];
  return value !== undefined && (value === '' || parseBoolean(name, value));
}
