import { randomUUID } from 'node:crypto';
import type { Logger } from 'pino';
import { type Clock, sleep } from '../clock.ts';
import type { Database, Transaction } from '../db/database.ts';
import { ApiError, messageOf } from '../errors.ts';
import { clusteredUuid } from '../ids.ts';
import {
  advanceOperation,
  cancelRunning,
  insertOperation,
  NO_STATE,
  type OperationRow,
  runningOperations,
  takeOverRunning,
} from './store.ts';
import type { Outcome, Recorder, Workflow } from './workflow.ts';

const SWEEP_INTERVAL_MS = 30_000;
const FIRST_RETRY_MS = 100;
const LONGEST_RETRY_MS = 30_000;

/** The operation was cancelled or taken over while its step ran. */
class Superseded extends Error {}

interface Run {
  readonly subject: string;
  readonly controller: AbortController;
  readonly ended: Promise<void>;
}

function progressOf(outcome: Outcome<unknown>): Partial<OperationRow> {
  if ('next' in outcome) return { step: outcome.next, state: JSON.stringify(outcome.state) };
  return { status: outcome.end, state: NO_STATE, error: outcome.end === 'failed' ? outcome.reason : null };
}

/** Work that outlives a request and survives a crash: stored when accepted, run until it ends. */
export class Operations {
  /** Names this process. A step whose work dies with the process can tell by it that it has been resumed. */
  readonly worker = randomUUID();
  readonly #db: Database;
  readonly #clock: Clock;
  readonly #log: Logger;
  readonly #workflows = new Map<string, Workflow<unknown>>();
  readonly #runs = new Map<string, Run>();
  #working: AbortController | undefined;

  constructor(db: Database, clock: Clock, log: Logger) {
    this.#db = db;
    this.#clock = clock;
    this.#log = log;
  }

  register<State>(workflow: Workflow<State>): void {
    this.#workflows.set(workflow.kind, workflow as Workflow<unknown>);
  }

  /** Stores an operation in the caller's transaction. It begins after the commit. */
  async enqueue(tx: Transaction, kind: string, subject: string, state: unknown): Promise<void> {
    const now = this.#clock.now();
    const row: OperationRow = {
      id: clusteredUuid(now),
      kind,
      subject,
      status: 'running',
      step: this.#workflow(kind).firstStep,
      state: JSON.stringify(state),
      attempts: 0,
      next_attempt_at: now,
      worker: this.worker,
      epoch: 1,
      error: null,
      created_at: now,
      updated_at: now,
    };
    await insertOperation(tx, row);
    tx.afterCommit(() => this.#launch(row));
  }

  /** Ends the subject's operations. Whatever their current steps go on to do is not recorded. */
  async cancel(tx: Transaction, subject: string): Promise<void> {
    const ids = await cancelRunning(tx, subject, this.#clock.now());
    tx.afterCommit(() => {
      for (const id of ids) this.#runs.get(id)?.controller.abort();
    });
  }

  /** Resolves when the operations that the subject has now have ended, or the time is up. */
  async untilEnded(subject: string, timeoutMs: number): Promise<void> {
    const runs = [...this.#runs.values()].filter((run) => run.subject === subject);
    const timer = new AbortController();
    await Promise.race([
      Promise.all(runs.map((run) => run.ended)),
      sleep(this.#clock, timeoutMs, timer.signal),
    ]);
    timer.abort();
  }

  /** Takes over what earlier processes left unfinished. Only the lead calls it. */
  async start(): Promise<void> {
    await this.#db.write((tx) => takeOverRunning(tx, this.worker, this.#clock.now()));
    this.#working = new AbortController();
    await this.#launchAll();
    void this.#sweep(this.#working.signal);
  }

  async stop(): Promise<void> {
    this.#working?.abort();
    this.#working = undefined;
    const runs = [...this.#runs.values()];
    for (const run of runs) run.controller.abort();
    await Promise.all(runs.map((run) => run.ended));
  }

  #workflow(kind: string): Workflow<unknown> {
    const workflow = this.#workflows.get(kind);
    if (!workflow) throw new Error(`No workflow is registered for ${kind}.`);
    return workflow;
  }

  /** Finds an operation whose commit went through although its reply from the database was lost. */
  async #sweep(signal: AbortSignal): Promise<void> {
    while (true) {
      await sleep(this.#clock, SWEEP_INTERVAL_MS, signal);
      if (signal.aborted) return;
      await this.#launchAll().catch((error) => this.#log.warn({ err: error }, 'Cannot list operations'));
    }
  }

  async #launchAll(): Promise<void> {
    for (const row of await this.#db.read(runningOperations)) this.#launch(row);
  }

  #launch(row: OperationRow): void {
    // A kind with no workflow belongs to a service that this process does not run.
    if (!this.#working || this.#runs.has(row.id) || !this.#workflows.has(row.kind)) return;
    const controller = new AbortController();
    const ended = this.#run(row, controller.signal).finally(() => this.#runs.delete(row.id));
    this.#runs.set(row.id, { subject: row.subject, controller, ended });
  }

  async #run(first: OperationRow, signal: AbortSignal): Promise<void> {
    let row = first;
    while (row.status === 'running' && !signal.aborted) {
      try {
        row = await this.#runStep(row, signal);
      } catch (error) {
        if (error instanceof Superseded || signal.aborted) return;
        row = await this.#postpone(row, error);
        await sleep(this.#clock, row.next_attempt_at - this.#clock.now(), signal);
      }
    }
  }

  async #runStep(row: OperationRow, signal: AbortSignal): Promise<OperationRow> {
    const { steps, refused } = this.#workflow(row.kind);
    const step = steps[row.step];
    if (!step) throw new Error(`${row.kind} has no step ${row.step}.`);
    const context = { subject: row.subject, state: JSON.parse(row.state), signal };
    const record = await step(context);
    try {
      return await this.#record(row, record);
    } catch (error) {
      if (!refused || !(error instanceof ApiError) || error.status >= 500) throw error;
      return this.#record(row, refused(context, error.message));
    }
  }

  #record(row: OperationRow, record: Recorder<unknown>): Promise<OperationRow> {
    return this.#db.write(async (tx) => {
      const outcome = await record(tx);
      const change = { attempts: 0, error: null, updated_at: this.#clock.now(), ...progressOf(outcome) };
      // The fence comes last, so that the row is locked after everything in the lock order.
      if ((await advanceOperation(tx, row, change)) === 'stale') throw new Superseded();
      return { ...row, ...change };
    });
  }

  async #postpone(row: OperationRow, error: unknown): Promise<OperationRow> {
    const now = this.#clock.now();
    const change = {
      attempts: row.attempts + 1,
      next_attempt_at: now + Math.min(FIRST_RETRY_MS * 2 ** row.attempts, LONGEST_RETRY_MS),
      error: messageOf(error),
      updated_at: now,
    };
    const { kind, subject, step } = row;
    this.#log.warn({ err: error, kind, subject, step }, 'A step failed and will be tried again');
    try {
      if ((await this.#db.write((tx) => advanceOperation(tx, row, change))) === 'stale') {
        return { ...row, status: 'cancelled' };
      }
    } catch {
      // The database may be the very thing that failed; the retry does not depend on this note.
    }
    return { ...row, ...change };
  }
}
