import { parseBoolean } from '../../platform/index.ts';

/** For the few lists that are not tables. A view passes if each filtered field has one of the values given. */
export function matchesFilters(
  view: Readonly<Record<string, unknown>>,
  filters: Readonly<Record<string, readonly string[] | undefined>>,
): boolean {
  return Object.entries(filters).every(([field, texts]) => {
    const value = view[field] ?? '';
    const wanted = typeof value === 'boolean' ? texts?.map((text) => parseBoolean(field, text)) : texts;
    return wanted?.some((candidate) => candidate === value) ?? true;
  });
}
