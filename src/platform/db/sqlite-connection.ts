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

/** Runs Kysely's queries on prepared statements. Kysely's own driver prepares each one afresh. */
export class SqliteConnection implements DatabaseConnection, Reader {
  readonly kysely: Kysely<unknown> = kyselyOn(this);
  readonly #sqlite: Sqlite.Database;
  readonly #statements = new Map<string, Sqlite.Statement>();

  constructor(sqlite: Sqlite.Database) {
    this.#sqlite = sqlite;
  }

  /** For the statements that begin and end transactions. */
  control(sql: string): void {
    this.#prepare(sql).run();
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
    const statement = this.#prepare(sql);
    if (statement.reader) return { rows: statement.all(parameters) as Row[] };
    return { rows: [], numAffectedRows: BigInt(statement.run(parameters).changes) };
  }

  #prepare(sql: string): Sqlite.Statement {
    let statement = this.#statements.get(sql);
    if (!statement) {
      if (this.#statements.size >= STATEMENT_CACHE_SIZE) this.#statements.clear();
      statement = this.#sqlite.prepare(sql);
      this.#statements.set(sql, statement);
    }
    return statement;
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
