import { sql as rawSql } from 'kysely';
import { StartupError } from '../errors.ts';
import { type Database, type Engine, type Transaction, tablesOf } from './database.ts';

/** Once released, a migration never changes: a new one follows it. */
export interface Migration {
  readonly number: number;
  /**
   * Statements that end in semicolons, in the SQL that both engines share, plus the type `serial`.
   * Instants are `bigint` milliseconds, flags are `integer`, and JSON is `text`.
   */
  readonly sql: string;
}

export interface ModuleMigrations {
  readonly module: string;
  readonly migrations: readonly Migration[];
}

const sql = tablesOf<{ migrations: { module: string; number: number } }>();

const MIGRATIONS_TABLE = `
  create table if not exists migrations (
    module text not null,
    number integer not null,
    primary key (module, number)
  );`;

function inDialect(statement: string, engine: Engine): string {
  if (engine === 'sqlite') {
    return statement.replace(/\bserial primary key\b/g, 'integer primary key autoincrement');
  }
  // Byte order, as in SQLite, so that lists sort and page alike on both.
  return statement.replace(/\btext\b/g, 'text collate "C"').replace(/\bserial\b/g, 'bigserial');
}

async function runScript(tx: Transaction, script: string, engine: Engine): Promise<void> {
  const statements = script.replace(/--.*$/gm, '').split(';');
  for (const statement of statements) {
    if (statement.trim() !== '') await rawSql.raw(inDialect(statement, engine)).execute(tx.kysely);
  }
}

/** Applies what is missing in one transaction. A database from a newer release is refused untouched. */
export async function migrate(db: Database, modules: readonly ModuleMigrations[]): Promise<void> {
  await db.write(async (tx) => {
    await runScript(tx, MIGRATIONS_TABLE, db.engine);
    const applied = await sql(tx).selectFrom('migrations').selectAll().execute();
    const known = modules.flatMap(({ module, migrations }) => {
      return migrations.map((migration) => ({ module, ...migration }));
    });
    const same = (a: (typeof applied)[number], b: (typeof applied)[number]): boolean =>
      a.module === b.module && a.number === b.number;

    const unknown = applied.find((done) => !known.some((migration) => same(done, migration)));
    if (unknown) {
      const migration = `${unknown.module} migration ${unknown.number}`;
      throw new StartupError(`The database is from a newer release of Berth (it has ${migration}).`);
    }
    for (const migration of known) {
      if (applied.some((done) => same(done, migration))) continue;
      await runScript(tx, migration.sql, db.engine);
      await sql(tx)
        .insertInto('migrations')
        .values({ module: migration.module, number: migration.number })
        .execute();
    }
  });
}
