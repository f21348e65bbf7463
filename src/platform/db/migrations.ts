import { sql as rawSql } from 'kysely';
import { StartupError } from '../errors.ts';
import { type Database, type Engine, type Reader, tablesOf } from './database.ts';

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

export interface MigrationId {
  readonly module: string;
  readonly number: number;
}

export type KnownMigration = MigrationId & Migration;

const sql = tablesOf<{ migrations: MigrationId }>();

const TABLE_NAMES: Readonly<Record<Engine, string>> = {
  sqlite: `select name from sqlite_schema where type = 'table' and name not like 'sqlite%' order by name`,
  postgres: 'select tablename as name from pg_tables where schemaname = current_schema() order by name',
};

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

async function runScript(tx: Reader, script: string, engine: Engine): Promise<void> {
  const statements = script.replace(/--.*$/gm, '').split(';');
  for (const statement of statements) {
    if (statement.trim() !== '') await rawSql.raw(inDialect(statement, engine)).execute(tx.kysely);
  }
}

function isAmong(ids: readonly MigrationId[], { module, number }: MigrationId): boolean {
  return ids.some((id) => id.module === module && id.number === number);
}

function inOrder(modules: readonly ModuleMigrations[]): KnownMigration[] {
  return modules.flatMap(({ module, migrations }) => migrations.map((each) => ({ module, ...each })));
}

export async function tableNames(reader: Reader, engine: Engine): Promise<string[]> {
  return (await reader.run<{ name: string }>(TABLE_NAMES[engine], [])).map(({ name }) => name);
}

/** None, for a database that Berth has not used. */
export async function appliedMigrations(reader: Reader, engine: Engine): Promise<MigrationId[]> {
  if (!(await tableNames(reader, engine)).includes('migrations')) return [];
  const all = sql(reader).selectFrom('migrations').select(['module', 'number']);
  return all.orderBy('module').orderBy('number').execute();
}

/** This release's migrations of these ids, in the order in which they run. An unknown one is a newer release's. */
export function knownMigrations(
  ids: readonly MigrationId[],
  modules: readonly ModuleMigrations[],
  holder = 'The database',
): KnownMigration[] {
  const known = inOrder(modules);
  const unknown = ids.find((id) => !isAmong(known, id));
  if (unknown) {
    const migration = `${unknown.module} migration ${unknown.number}`;
    throw new StartupError(`${holder} is from a newer release of Berth (it has ${migration}).`);
  }
  return known.filter((migration) => isAmong(ids, migration));
}

export async function applyMigrations(
  tx: Reader,
  engine: Engine,
  migrations: readonly KnownMigration[],
): Promise<void> {
  await runScript(tx, MIGRATIONS_TABLE, engine);
  for (const { module, number, sql: script } of migrations) {
    await runScript(tx, script, engine);
    await sql(tx).insertInto('migrations').values({ module, number }).execute();
  }
}

/** Applies what is missing in one transaction. A database from a newer release is refused untouched. */
export async function migrate(db: Database, modules: readonly ModuleMigrations[]): Promise<void> {
  await db.write(async (tx) => {
    const applied = knownMigrations(await appliedMigrations(tx, db.engine), modules);
    const missing = inOrder(modules).filter((migration) => !isAmong(applied, migration));
    await applyMigrations(tx, db.engine, missing);
  });
}
