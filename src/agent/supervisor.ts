import { isDeepStrictEqual } from 'node:util';
import type { Logger } from 'pino';
import type { CommandResult, GuestAction, GuestCommand, GuestReport, GuestSpec } from '../protocol/index.ts';
import type { Driver } from './driver.ts';
import { carryOut, specFor } from './guest-actions.ts';
import type { PipeDialer } from './pipes.ts';
import type { GuestRecord, RecordStore } from './records.ts';

const REMEMBERED_DESTROYS = 1000;
const LEAVES_IT_OFF = new Set<GuestAction['kind']>(['stop', 'rebuild', 'revert-resize', 'receive']);
const NEVER_ABORTED = new AbortController().signal;

interface Running {
  readonly epoch: number;
  readonly controller: AbortController;
  readonly result: Promise<CommandResult>;
}

export function reasonOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Runs commands on a driver: once each, one at a time for a guest, and never an older after a newer. */
export class Supervisor {
  /** Hears of changes that no command asked for. */
  onReport: (report: GuestReport) => void = () => undefined;
  readonly #driver: Driver;
  readonly #store: RecordStore;
  readonly #log: Logger;
  readonly #dialPipe: PipeDialer;
  readonly #records = new Map<string, GuestRecord>();
  readonly #commands = new Map<string, Running>();
  readonly #queues = new Map<string, Promise<unknown>>();
  /** Keeps a late `create` from bringing back a guest that has been destroyed. */
  readonly #destroyedAtEpoch = new Map<string, number>();
  /** Those that a restart of the host took down, until `resumeGuests`. */
  readonly #owedAStart = new Set<string>();

  constructor(driver: Driver, store: RecordStore, log: Logger, dialPipe: PipeDialer) {
    this.#dialPipe = dialPipe;
    this.#driver = driver;
    this.#store = store;
    this.#log = log;
  }

  /** Takes over the guests of an earlier agent. It starts none, as their servers may be elsewhere by now. */
  async recover(): Promise<void> {
    for (const record of await this.#store.load()) this.#records.set(record.spec.id, record);
    this.#driver.watch((guestId) => void this.#inspect(guestId, (record) => this.#observeUnlessOwed(record)));
    const guestIds = [...this.#records.keys()];
    await Promise.all(guestIds.map((guestId) => this.#inspect(guestId, (record) => this.#adopt(record))));
  }

  /** Starts the guests that a restart of the host took down, unless a command has dealt with them since. */
  async resumeGuests(): Promise<void> {
    const guestIds = [...this.#owedAStart];
    await Promise.all(guestIds.map((guestId) => this.#inspect(guestId, (record) => this.#resume(record))));
  }

  reports(): GuestReport[] {
    return [...this.#records.keys()].map((guestId) => this.reportOf(guestId));
  }

  reportOf(guestId: string): GuestReport {
    const record = this.#records.get(guestId);
    const epoch = record?.epoch ?? this.#destroyedAtEpoch.get(guestId) ?? 0;
    return { guestId, epoch, power: record?.power ?? 'absent' };
  }

  async execute(command: GuestCommand): Promise<CommandResult> {
    const { guestId, epoch } = command;
    const running = this.#commands.get(guestId);
    if (running?.epoch === epoch) return running.result;
    if (epoch < (running?.epoch ?? this.reportOf(guestId).epoch)) {
      return { guest: this.reportOf(guestId), failure: 'A newer command has overtaken this one.' };
    }
    const record = this.#records.get(guestId);
    if (record?.epoch === epoch && record.ending) return { guest: this.reportOf(guestId), ...record.ending };

    running?.controller.abort();
    const controller = new AbortController();
    const result = this.#inTurn(guestId, () => this.#carryOut(command, controller.signal));
    this.#commands.set(guestId, { epoch, controller, result });
    try {
      return await result;
    } finally {
      if (this.#commands.get(guestId)?.result === result) this.#commands.delete(guestId);
    }
  }

  /** Interrupts the commands in progress. Their repeats will finish them. */
  async stop(): Promise<void> {
    for (const { controller } of this.#commands.values()) controller.abort();
    await Promise.all(this.#queues.values());
    await this.#driver.close();
  }

  #inTurn<Result>(guestId: string, work: () => Promise<Result>): Promise<Result> {
    const turn = (this.#queues.get(guestId) ?? Promise.resolve()).then(work);
    const forget = (): void => {
      if (this.#queues.get(guestId) === tail) this.#queues.delete(guestId);
    };
    const tail = turn.then(forget, forget);
    this.#queues.set(guestId, tail);
    return turn;
  }

  async #carryOut({ guestId, epoch, action }: GuestCommand, signal: AbortSignal): Promise<CommandResult> {
    try {
      signal.throwIfAborted();
      this.#owedAStart.delete(guestId);
      if (action.kind === 'destroy') await this.#destroy(guestId, epoch);
      else await this.#change(guestId, epoch, action, signal);
      return { guest: this.reportOf(guestId) };
    } catch (error) {
      if (!signal.aborted)
        this.#log.warn({ guestId, action: action.kind, reason: reasonOf(error) }, 'A command failed');
      return { guest: this.reportOf(guestId), failure: reasonOf(error) };
    }
  }

  /** Writes nothing first, so that a full disk can still be cleared. */
  async #destroy(guestId: string, epoch: number): Promise<void> {
    const record = this.#records.get(guestId);
    if (record) {
      try {
        await this.#driver.destroy(record.spec);
      } catch (error) {
        await this.#observe(record);
        throw error;
      }
      await this.#store.remove(guestId);
      this.#records.delete(guestId);
    }
    this.#destroyedAtEpoch.set(guestId, epoch);
    const [oldest] = this.#destroyedAtEpoch.keys();
    if (oldest && this.#destroyedAtEpoch.size > REMEMBERED_DESTROYS) this.#destroyedAtEpoch.delete(oldest);
  }

  async #change(guestId: string, epoch: number, action: GuestAction, signal: AbortSignal): Promise<void> {
    const known = this.#records.get(guestId);
    // Its disks would be taken for the new guest's.
    if (action.kind === 'create' && known && known.epoch !== epoch)
      throw new Error('The host has an earlier copy of the guest.');
    const spec = specFor(action, known?.spec);
    const shouldRun = !LEAVES_IT_OFF.has(action.kind) && known?.shouldRun === true;
    let record: GuestRecord = {
      spec,
      epoch,
      ending: null,
      power: known?.power ?? 'absent',
      shouldRun,
      diedInBoot: null,
    };
    // Saved first, so that whatever a crash leaves behind has a record that leads to it.
    await this.#save(record);

    const become = (changed: GuestSpec): Promise<void> => {
      record = { ...record, spec: changed };
      return this.#save(record);
    };
    try {
      await carryOut({ driver: this.#driver, dialPipe: this.#dialPipe, spec, signal, become }, action);
    } catch (error) {
      // An interrupted command has not ended: its repeat carries on with it.
      const ending = signal.aborted ? null : { failure: reasonOf(error) };
      await this.#observe({ ...record, ending, shouldRun: shouldRun && signal.aborted });
      throw error;
    }
    await this.#observe({ ...record, ending: {} });
  }

  /** Brings a record up to date with the hardware. */
  async #observe(record: GuestRecord): Promise<void> {
    const state = await this.#driver.state(record.spec.id);
    if (state === 'running') {
      await this.#save({ ...record, power: 'running', shouldRun: true, diedInBoot: null });
    } else if (state === 'paused' || state === 'suspended') {
      // It may be one of the two copies of a live move, so only a command may run it.
      await this.#save({ ...record, power: state, shouldRun: false });
    } else if (state === 'halted') {
      // Saved before the driver forgets, or a crash in between would look like a restart of the host.
      await this.#save({ ...record, power: 'off', shouldRun: false });
      await this.#driver.stop(record.spec, 0, NEVER_ABORTED);
    } else {
      // A host that is shutting down kills its guests too, so this one stays down only for this boot.
      const diedInBoot = record.shouldRun && record.ending ? this.#driver.bootId : null;
      await this.#save({ ...record, power: state, diedInBoot });
    }
  }

  #inspect(guestId: string, look: (record: GuestRecord) => Promise<void>): Promise<void> {
    return this.#inTurn(guestId, async () => {
      const record = this.#records.get(guestId);
      if (!record) return;
      try {
        await look(record);
      } catch (error) {
        this.#log.error({ guestId, reason: reasonOf(error) }, 'Cannot inspect a guest');
      }
      const report = this.reportOf(guestId);
      if (report.power !== record.power) this.onReport(report);
    });
  }

  async #adopt(record: GuestRecord): Promise<void> {
    // A command that has not ended will be repeated, and starts the guest itself.
    const wasMeantToRun =
      record.shouldRun && record.ending !== null && record.diedInBoot !== this.#driver.bootId;
    if (!wasMeantToRun || (await this.#driver.state(record.spec.id)) !== 'off') return this.#observe(record);
    this.#owedAStart.add(record.spec.id);
    await this.#save({ ...record, power: 'off' });
  }

  async #observeUnlessOwed(record: GuestRecord): Promise<void> {
    if (!this.#owedAStart.has(record.spec.id)) await this.#observe(record);
  }

  async #resume(record: GuestRecord): Promise<void> {
    const { spec } = record;
    if (!this.#owedAStart.delete(spec.id)) return;
    try {
      await (this.#driver.resume?.(spec) ?? this.#driver.start(spec, NEVER_ABORTED));
    } catch (error) {
      this.#log.error({ guestId: spec.id, reason: reasonOf(error) }, 'Cannot bring a guest back');
    }
    await this.#observe(record);
  }

  /** Memory comes first, so that reports are true even when the disk fails. */
  async #save(record: GuestRecord): Promise<void> {
    const old = this.#records.get(record.spec.id);
    this.#records.set(record.spec.id, record);
    if (!isDeepStrictEqual(old, record)) await this.#store.save(record);
  }
}
