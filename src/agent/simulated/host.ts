import { setMaxListeners } from 'node:events';
import type { Duplex } from 'node:stream';
import type { Logger } from 'pino';
import {
  type AgentMessage,
  type Channel,
  type ControlMessage,
  channelPair,
  type PipeId,
} from '../../protocol/index.ts';
import type { PipeDialer } from '../pipes.ts';
import type { GuestRecord, RecordStore } from '../records.ts';
import { Session } from '../session.ts';
import { Supervisor } from '../supervisor.ts';
import { type Machine, SimulatedDriver } from './driver.ts';
import type { Journal, Shelf } from './journal.ts';
import { isInMemory } from './machine.ts';

export interface SimulatedHostOptions {
  /** Names the host's state in the journal. */
  readonly id: string;
  readonly journal: Journal;
  readonly delayMs: number;
  readonly log: Logger;
  /** Hands the control plane its end of a new connection. */
  readonly connect: (channel: Channel<ControlMessage>) => void;
  readonly joinPipe: (id: PipeId, channel: string) => Promise<Duplex>;
}

function recordsOn(shelf: Shelf<GuestRecord>): RecordStore {
  return {
    load: async () => [...shelf.entries.values()],
    save: async (record) => shelf.set(record.spec.id, record),
    remove: async (guestId) => shelf.set(guestId, null),
  };
}

/** A whole agent on simulated hardware, inside the control plane's process. */
export class SimulatedHost {
  readonly driver: SimulatedDriver;
  /** The host does the work of this many commands, and their replies never arrive. */
  repliesToLose = 0;
  readonly #options: SimulatedHostOptions;
  readonly #machines: Shelf<Machine>;
  readonly #records: Shelf<GuestRecord>;
  readonly #supervisor: Supervisor;
  #connection: { readonly controller: AbortController; readonly ended: Promise<void> } | undefined;

  constructor(options: SimulatedHostOptions) {
    this.#options = options;
    this.#machines = options.journal.shelf(`${options.id}/machines`);
    this.#records = options.journal.shelf(`${options.id}/records`);
    this.driver = new SimulatedDriver(this.#machines, options.delayMs);
    this.#supervisor = new Supervisor(this.driver, recordsOn(this.#records), options.log, this.#dialPipe);
  }

  get online(): boolean {
    return this.#connection !== undefined;
  }

  get machines(): ReadonlyMap<string, Machine> {
    return this.#machines.entries;
  }

  async start(): Promise<void> {
    for (const [guestId, { spec }] of this.#records.entries) {
      if (isInMemory(this.machines.get(guestId))) this.driver.network.plug(spec.nics);
    }
    await this.#supervisor.recover();
    await this.goOnline();
  }

  /** Resolves once the control plane has welcomed the host, or the host has gone offline again. */
  goOnline(): Promise<void> {
    if (this.#connection) return Promise.resolve();
    return new Promise((onWelcome) => {
      const { driver } = this;
      const dial = async (): Promise<Channel<AgentMessage>> => this.#dial();
      const session = new Session({
        dial,
        dialPipe: this.#dialPipe,
        driver,
        supervisor: this.#supervisor,
        log: this.#options.log,
        onWelcome,
      });
      const controller = new AbortController();
      setMaxListeners(0, controller.signal);
      this.#connection = { controller, ended: session.run(controller.signal).then(onWelcome) };
    });
  }

  /** As if its cable were pulled: guests and commands carry on unseen. */
  async goOffline(): Promise<void> {
    const connection = this.#connection;
    this.#connection = undefined;
    connection?.controller.abort();
    await connection?.ended;
  }

  async stop(): Promise<void> {
    await this.goOffline();
    const stopped = this.#supervisor.stop();
    this.driver.hurry();
    await stopped;
  }

  /** Stops the host and forgets its guests. */
  async scrap(): Promise<void> {
    await this.stop();
    for (const shelf of [this.#machines, this.#records]) {
      for (const guestId of [...shelf.entries.keys()]) shelf.set(guestId, null);
    }
  }

  /** Channels share the fate of the connection. */
  readonly #dialPipe: PipeDialer = (id, channel, signal) =>
    new Promise((resolve, reject) => {
      const cable = this.#connection?.controller.signal;
      if (!cable) throw new Error('The host is offline.');
      signal.addEventListener('abort', () => reject(signal.reason));
      const attach = (stream: Duplex): void => {
        const cut = (): void => void stream.destroy();
        if (cable.aborted || signal.aborted) cut();
        cable.addEventListener('abort', cut);
        resolve(stream.once('close', () => cable.removeEventListener('abort', cut)));
      };
      this.#options.joinPipe(id, channel).then(attach, reject);
    });

  #dial(): Channel<AgentMessage> {
    const [agentEnd, controlEnd] = channelPair<AgentMessage, ControlMessage>();
    this.#options.connect(controlEnd);
    return {
      ...agentEnd,
      send: (message) => {
        if (message.type === 'result' && this.repliesToLose > 0) this.repliesToLose--;
        else agentEnd.send(message);
      },
    };
  }
}
