import type { PostgresPoolClient } from 'kysely';
import type pg from 'pg';

/** Each costs the server some tens of kilobytes on each connection. */
const MOST_STATEMENTS = 400;
/** A statement with more is a long list or a bulk insert, and seldom comes again in the same length. */
const MOST_PARAMETERS = 50;
/** A plan that suits a small table is bad for a large one, and PostgreSQL notices growth only once a minute. */
const RUNS_BETWEEN_REPLANS = 5000;

/** One connection's prepared statements. Parsing and planning them anew costs PostgreSQL more than running them. */
class PreparedStatements {
  readonly #client: pg.PoolClient;
  readonly #names = new Map<string, string>();
  #runs = 0;

  constructor(client: pg.PoolClient) {
    this.#client = client;
  }

  async query(text: string, values: unknown[]): Promise<pg.QueryResult> {
    const name = this.#nameOf(text, values.length);
    if (name === undefined) return this.#client.query(text, values);
    if (++this.#runs % RUNS_BETWEEN_REPLANS === 0) await this.#client.query('discard plans');
    return this.#client.query({ name, text, values });
  }

  #nameOf(text: string, parameterCount: number): string | undefined {
    if (parameterCount === 0 || parameterCount > MOST_PARAMETERS) return undefined;
    if (!this.#names.has(text) && this.#names.size < MOST_STATEMENTS) {
      this.#names.set(text, `berth_${this.#names.size}`);
    }
    return this.#names.get(text);
  }
}

const preparedOn = new WeakMap<pg.PoolClient, PreparedStatements>();

/** The client as Kysely uses it, with its statements prepared once for the life of its connection. */
export function preparing(client: pg.PoolClient): PostgresPoolClient {
  const statements = preparedOn.get(client) ?? new PreparedStatements(client);
  preparedOn.set(client, statements);
  const query = (text: string, values: unknown[]): Promise<pg.QueryResult> => statements.query(text, values);
  return { query: query as unknown as PostgresPoolClient['query'], release: client.release };
}
