import { CompiledQuery, type Kysely } from 'kysely';
import pg from 'pg';
import type { Reader } from './database.ts';

export function readerOn(kysely: Kysely<unknown>): Reader {
  return {
    kysely,
    async run<Row>(statement: string, parameters: readonly unknown[]): Promise<Row[]> {
      let count = 0;
      const numbered = statement.replaceAll('?', () => `$${++count}`);
      return (await kysely.executeQuery<Row>(CompiledQuery.raw(numbered, [...parameters]))).rows;
    },
  };
}

/** Counts, sums and instants all fit a JavaScript number; the driver would hand them over as text. */
export function numericTypes(): pg.CustomTypesConfig {
  const types = new pg.TypeOverrides();
  types.setTypeParser(pg.types.builtins.INT8, Number);
  types.setTypeParser(pg.types.builtins.NUMERIC, Number);
  return types;
}
