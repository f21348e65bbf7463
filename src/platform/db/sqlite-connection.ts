import type Sqlite from 'better-sqlite3';
import {
  type CompiledQuery,
  type DatabaseConnection,
  DummyDriver,
  Kysely,
  type QueryResult,
  SqliteAdapter,
  SqliteIntrospector,
  SqliteQueryCompiler,
} from 'kysely';
import type { Reader } from './database.ts';

const STATEMENT_CACHE_SIZE = 1000;
/** What `select *` returns may change with these. */
const RESHAPES_TABLES = /^\s*(alter|drop)\b/i;

type AnyRow = Record<string, unknown>;

/** The driver makes its rows as slow dictionaries. Filling copies of one blank row from arrays takes half the time. */
function rowReaderFor(statement: Sqlite.Statement): (parameters: readonly unknown[]) => AnyRow[] {
  const columns = statement.columns().map((column) => column.name);
  const blank: AnyRow = Object.fromEntries(columns.map((column) => [column, null]));
  const rowOf = (values: unknown[]): AnyRow => {
    const row = { ...blank };
    for (let index = 0; index < columns.length; index++) row[columns[index] as string] = values[index];
    return row;
  };
  statement.raw();
  return (parameters) => (statement.all(parameters) as unknown[][]).map(rowOf);
}

type Runner = (parameters: readonly unknown[]) => QueryResult<unknown>;

function runnerFor(statement: Sqlite.Statement): Runner {
  if (!statement.reader) {
    return (parameters) => ({ rows: [], numAffectedRows: BigInt(statement.run(parameters).changes) });
  }
  const readRows = rowReaderFor(statement);
  return (parameters) => ({ rows: readRows(parameters) });
}

/** Runs Kysely's queries on prepared statements. Kysely's own driver prepares each one afresh. */
export class SqliteConnection implements DatabaseConnection, Reader {
  readonly kysely: Kysely<unknown> = kyselyOn(this);
  readonly #sqlite: Sqlite.Database;
  readonly #statements = new Map<string, Runner>();

  constructor(sqlite: Sqlite.Database) {
    this.#sqlite = sqlite;
  }

  /** For the statements that begin and end transactions. */
  control(sql: string): void {
    this.#prepare(sql)([]);
  }

  async run<Row>(sql: string, parameters: readonly unknown[]): Promise<Row[]> {
    return this.#execute<Row>(sql, parameters).rows;
  }

  async executeQuery<Row>({ sql, parameters }: CompiledQuery): Promise<QueryResult<Row>> {
    return this.#execute(sql, parameters);
  }

  streamQuery(): never {
    throw new Error('A transaction cannot stream.');
  }

  #execute<Row>(sql: string, parameters: readonly unknown[]): QueryResult<Row> {
    // SQLite rolls back by itself on a full disk. What ran after that would be committed alone.
    if (!this.#sqlite.inTransaction) throw new Error('The transaction was rolled back.');
    return this.#prepare(sql)(parameters) as QueryResult<Row>;
  }

  #prepare(sql: string): Runner {
    const known = this.#statements.get(sql);
    if (known) return known;
    const runner = runnerFor(this.#sqlite.prepare(sql));
    const isReshaping = RESHAPES_TABLES.test(sql);
    if (isReshaping || this.#statements.size >= STATEMENT_CACHE_SIZE) this.#statements.clear();
    if (!isReshaping) this.#statements.set(sql, runner);
    return runner;
  }
}

function kyselyOn(connection: SqliteConnection): Kysely<unknown> {
  class SharedConnectionDriver extends DummyDriver {
    override async acquireConnection(): Promise<DatabaseConnection> {
      return connection;
    }
  }
  return new Kysely({
    dialect: {
      createAdapter: () => new SqliteAdapter(),
      createDriver: () => new SharedConnectionDriver(),
      createIntrospector: (kysely) => new SqliteIntrospector(kysely),
      createQueryCompiler: () => new SqliteQueryCompiler(),
    },
  });
}
