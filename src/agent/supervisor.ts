import { isDeepStrictEqual } from 'node:util';
import type { Logger } from 'pino';
import type { CommandResult, GuestAction, GuestCommand, GuestReport, GuestSpec } from '../protocol/index.ts';
import type { Driver } from './driver.ts';
import type { GuestRecord, RecordStore } from './records.ts';

const REMEMBERED_DESTROYS = 1000;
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
  readonly #records = new Map<string, GuestRecord>();
  readonly #commands = new Map<string, Running>();
  readonly #queues = new Map<string, Promise<unknown>>();
  /** Keeps a late `create` from bringing back a guest that has been destroyed. */
  readonly #destroyedAtEpoch = new Map<string, number>();

  constructor(driver: Driver, store: RecordStore, log: Logger) {
    this.#driver = driver;
    this.#store = store;
    this.#log = log;
  }

  /** Takes over the guests of an earlier agent, and starts those that a restart of the host took down. */
  async recover(): Promise<void> {
    for (const record of await this.#store.load()) this.#records.set(record.spec.id, record);
    this.#driver.watch((guestId) => void this.#inspect(guestId, false));
    await Promise.all([...this.#records.keys()].map((guestId) => this.#inspect(guestId, true)));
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
    const spec = action.kind === 'create' ? action.spec : known?.spec;
    if (!spec) throw new Error('The host has no such guest.');
    const shouldRun = action.kind !== 'stop' && known?.shouldRun === true;
    const record = {
      spec,
      epoch,
      ending: null,
      power: known?.power ?? 'absent',
      shouldRun,
      diedInBoot: null,
    };
    // Saved first, so that whatever a crash leaves behind has a record that leads to it.
    await this.#save(record);

    try {
      await this.#drive(spec, action, signal);
    } catch (error) {
      // An interrupted command has not ended: its repeat carries on with it.
      const ending = signal.aborted ? null : { failure: reasonOf(error) };
      await this.#observe({ ...record, ending, shouldRun: shouldRun && signal.aborted });
      throw error;
    }
    await this.#observe({ ...record, ending: {} });
  }

  async #drive(spec: GuestSpec, action: GuestAction, signal: AbortSignal): Promise<void> {
    switch (action.kind) {
      case 'create':
        await this.#driver.create(spec, signal);
        return this.#driver.start(spec, signal);
      case 'start':
        return this.#driver.start(spec, signal);
      case 'stop':
        return this.#driver.stop(spec, action.graceMs, signal);
      case 'reboot':
        await this.#driver.stop(spec, action.graceMs, signal);
        return this.#driver.start(spec, signal);
      default:
        throw new Error(`This agent cannot ${action.kind} a guest.`);
    }
  }

  /** Brings a record up to date with the hardware. */
  async #observe(record: GuestRecord): Promise<void> {
    const state = await this.#driver.state(record.spec.id);
    if (state === 'running') {
      await this.#save({ ...record, power: 'running', shouldRun: true, diedInBoot: null });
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

  #inspect(guestId: string, mayResume: boolean): Promise<void> {
    return this.#inTurn(guestId, async () => {
      const record = this.#records.get(guestId);
      if (!record) return;
      try {
        // A command that has not ended will be repeated, and starts the guest itself.
        const isOwedAStart =
          record.shouldRun && record.ending !== null && record.diedInBoot !== this.#driver.bootId;
        if (mayResume && isOwedAStart && (await this.#driver.state(guestId)) === 'off')
          await this.#resume(record.spec);
        await this.#observe(record);
      } catch (error) {
        this.#log.error({ guestId, reason: reasonOf(error) }, 'Cannot inspect a guest');
      }
      const report = this.reportOf(guestId);
      if (report.power !== record.power) this.onReport(report);
    });
  }

  async #resume(spec: GuestSpec): Promise<void> {
    try {
      await (this.#driver.resume?.(spec) ?? this.#driver.start(spec, NEVER_ABORTED));
    } catch (error) {
      this.#log.error({ guestId: spec.id, reason: reasonOf(error) }, 'Cannot bring a guest back');
    }
  }

  /** Memory comes first, so that reports are true even when the disk fails. */
  async #save(record: GuestRecord): Promise<void> {
    const old = this.#records.get(record.spec.id);
    this.#records.set(record.spec.id, record);
    if (!isDeepStrictEqual(old, record)) await this.#store.save(record);
  }
}
