import { isDeepStrictEqual } from 'node:util';

/** The wanted fields that are not so already. */
export function differing<Wanted extends object>(before: object, wanted: Wanted): Partial<Wanted> {
  const known = new Map(Object.entries(before));
  const entries = Object.entries(wanted).filter(([field, value]) => {
    return value !== undefined && !isDeepStrictEqual(value, known.get(field));
  });
  return Object.fromEntries(entries) as Partial<Wanted>;
}
