import { setFlagsFromString } from 'node:v8';
import { type Expression, type SqlBool, sql } from 'kysely';
import { invalidField } from '../errors.ts';
import type { Engine } from './database.ts';

const LONGEST_PATTERN = 512;

/** PostgreSQL spells word boundaries its own way. */
const POSTGRES_ESCAPES: Readonly<Record<string, string>> = { '\\b': '\\y', '\\B': '\\Y' };

// Users write these patterns, so they run on V8's linear-time engine (flag `l`), which cannot be made to hang.
setFlagsFromString('--enable-experimental-regexp-engine');

function compile(pattern: string): RegExp {
  return new RegExp(pattern, 'l');
}

/** What SQLite calls for `text regexp pattern`, once for each row. */
export function sqliteRegexp(): (pattern: string, text: string | null) => number {
  let last = { pattern: '', compiled: compile('') };
  return (pattern, text) => {
    if (last.pattern !== pattern) last = { pattern, compiled: compile(pattern) };
    return text !== null && last.compiled.test(text) ? 1 : 0;
  };
}

/** A filter by a user's regular expression. `field` names it in the refusal. */
export function matchesPattern(
  engine: Engine,
  column: string,
  pattern: string,
  field: string,
): Expression<SqlBool> {
  if (pattern.length > LONGEST_PATTERN) throw invalidField(field, 'The pattern is too long.');
  try {
    compile(pattern);
  } catch {
    throw invalidField(
      field,
      'It is not a regular expression, or it uses back-references, look-around or a count above 16.',
    );
  }
  if (engine === 'sqlite') return sql`${sql.ref(column)} regexp ${pattern}`;
  const translated = pattern.replace(/\\./g, (sequence) => POSTGRES_ESCAPES[sequence] ?? sequence);
  return sql`${sql.ref(column)} ~ ${translated}`;
}
