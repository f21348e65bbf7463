import { sql as rawSql } from 'kysely';
import { type Reader, type Transaction, tablesOf } from '../db/database.ts';
import type { ModuleMigrations } from '../db/migrations.ts';
import { assignmentsOf, insertRow } from '../db/rows.ts';

export interface OperationRow {
  id: string;
  kind: string;
  subject: string;
  status: 'running' | 'done' | 'failed' | 'cancelled';
  step: string;
  state: string;
  /** Failed tries of the current step. */
  attempts: number;
  next_attempt_at: number;
  /** The process that runs it. */
  worker: string;
  /** Rises when a worker takes over, which fences off the one before. */
  epoch: number;
  error: string | null;
  created_at: number;
  updated_at: number;
}

const sql = tablesOf<{ operations: OperationRow }>();

/** An ended operation forgets its state, which may hold a secret. */
export const NO_STATE = 'null';

/** A literal, because a planner uses the partial index only when it can see the value. */
const RUNNING = rawSql.lit('running' as const);

export const platformMigrations: ModuleMigrations = {
  module: 'platform',
  migrations: [
    {
      number: 1,
      sql: `
        create table operations (
          id text primary key,
          kind text not null,
          subject text not null,
          status text not null,
          step text not null,
          state text not null,
          attempts integer not null,
          next_attempt_at bigint not null,
          worker text not null,
          epoch integer not null,
          error text,
          created_at bigint not null,
          updated_at bigint not null
        );
        create index operations_running on operations (subject) where status = 'running';`,
    },
    {
      number: 2,
      sql: `
        create index operations_failed on operations (created_at, id, kind, updated_at, status)
          where status = 'failed';`,
    },
  ],
};

export async function insertOperation(tx: Transaction, row: OperationRow): Promise<void> {
  await insertRow(tx, 'operations', row);
}

export function runningOperations(reader: Reader): Promise<OperationRow[]> {
  return sql(reader)
    .selectFrom('operations')
    .selectAll()
    .where('status', '=', RUNNING)
    .orderBy('created_at')
    .execute();
}

export async function takeOverRunning(tx: Transaction, worker: string, now: number): Promise<void> {
  await sql(tx)
    .updateTable('operations')
    .set((eb) => ({ worker, epoch: eb('epoch', '+', 1), next_attempt_at: now }))
    .where('status', '=', RUNNING)
    .where('worker', '!=', worker)
    .execute();
}

/** Changes the row only if it still is as the worker last saw it. */
export async function advanceOperation(
  tx: Transaction,
  seen: OperationRow,
  change: Partial<OperationRow>,
): Promise<'updated' | 'stale'> {
  const { assignments, values } = assignmentsOf(change);
  const statement = `update operations set ${assignments}
    where id = ? and status = 'running' and epoch = ? and step = ? and state = ? returning id`;
  const updated = await tx.run(statement, [...values, seen.id, seen.epoch, seen.step, seen.state]);
  return updated.length === 1 ? 'updated' : 'stale';
}

export async function cancelRunning(tx: Transaction, subject: string, now: number): Promise<string[]> {
  const rows = await sql(tx)
    .updateTable('operations')
    .set({ status: 'cancelled', state: NO_STATE, updated_at: now })
    .where('subject', '=', subject)
    .where('status', '=', RUNNING)
    .returning('id')
    .execute();
  return rows.map((row) => row.id);
}
