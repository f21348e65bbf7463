import { type Expression, sql as rawSql, type SqlBool } from 'kysely';
import { invalidField } from '../../platform/index.ts';

// The `tags` column is empty, or reads `,red,light%20blue,`. So a tag is found by its text between commas.

const MAX_TAGS_IN_FILTER = 200;

export function encodeTags(tags: readonly string[]): string {
  return tags.length === 0 ? '' : `,${tags.map(encodeURIComponent).join(',')},`;
}

export function decodeTags(column: string): string[] {
  return column.split(',').slice(1, -1).map(decodeURIComponent);
}

/** `like` would ignore case on SQLite. */
function hasTag(tag: string): Expression<SqlBool> {
  return rawSql`replace(tags, ${encodeTags([tag])}, '') <> tags`;
}

/** Reads a filter's values, each of which may list several tags. */
export function hasTags(field: string, texts: readonly string[], which: 'all' | 'any'): Expression<SqlBool> {
  const tags = texts.flatMap((text) => text.split(','));
  if (tags.length > MAX_TAGS_IN_FILTER) {
    throw invalidField(field, `It names more than ${MAX_TAGS_IN_FILTER} tags.`);
  }
  return rawSql`(${rawSql.join(tags.map(hasTag), which === 'all' ? rawSql` and ` : rawSql` or `)})`;
}
