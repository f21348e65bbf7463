import { EventEmitter } from 'node:events';
import { isDeepStrictEqual } from 'node:util';
import { Hook, messageOf, NeedsLead, type Platform, UNVERSIONED, validate } from '../platform/index.ts';
import {
  type AgentMessage,
  type AnswerTo,
  type Channel,
  type ControlMessage,
  type GuestCommand,
  type NetworkUpdate,
  type PortReport,
  type Power,
  PROTOCOL_VERSION,
  QUERY_ANSWERS,
  type Query,
  type StaleGuest,
} from '../protocol/index.ts';
import type { Host, HostDirectory } from './directory.ts';
import { GuestNews } from './guest-news.ts';
import type { Hosts } from './hosts.ts';
import { type Answer, Link, type Question } from './link.ts';
import { excessIn, noteGuest, notePorts, storable } from './reports.ts';

/** How long work waits for a host to come back, as after a restart of its agent or of the control plane. */
export const RECONNECT_GRACE_MS = 60_000;

const QUERY_TIMEOUT_MS = 10_000;
const NO_ANSWER = 'The host did not answer.';

/** `away` is not connected, but not yet for long. */
export type Liveness = 'up' | 'away' | 'down';

export type Delivery =
  { readonly outcome: 'done' } | { readonly outcome: 'failed' | 'unanswered'; readonly reason: string };

/** `guestIds` is missing when the host has listed all of its guests. */
export interface GuestsReported {
  readonly host: Host;
  readonly guestIds?: readonly string[];
}

/** A host has connected. Handlers add the guests that it must destroy before it plugs anything. */
export interface Greeting {
  readonly host: Host;
  readonly stale: StaleGuest[];
}

export interface AgentEvents {
  closed: [];
  /** Its report is stored. `publish` reaches this connection and no later one. */
  connected: [host: Host, publish: (update: NetworkUpdate) => void];
  disconnected: [host: Host];
  /** Its record has been made, changed or deleted. */
  changed: [host: Host];
  /** Listeners read what the host said with `wiringOf`. */
  wiring: [portIds: readonly string[]];
}

interface Presence {
  link: Link | undefined;
  lastSeenAt: number;
  guests: Map<string, Power>;
  ports: Map<string, PortReport>;
  readonly news: GuestNews;
}

function closeIfExcessive(link: Link, { guests, ports }: Pick<Presence, 'guests' | 'ports'>): boolean {
  const excess = excessIn(guests, ports);
  if (excess !== undefined) link.close(excess);
  return excess !== undefined;
}

/** The agents' connections. All of this lives in memory: a heartbeat or a reconnection writes no row. */
export class Agents {
  /** A host has said something that no command is waiting for. Handlers read it with `powerOf`. */
  readonly reported = new Hook<GuestsReported>();
  readonly greeting = new Hook<Greeting>();
  readonly events = new EventEmitter<AgentEvents>();
  readonly #platform: Platform;
  readonly #directory: HostDirectory;
  readonly #hosts: Hosts;
  readonly #presences = new Map<string, Presence>();
  readonly #links = new Map<Link, string>();
  readonly #changes = new EventEmitter().setMaxListeners(0);
  readonly #startedAt: number;
  #closed = false;

  constructor(platform: Platform, directory: HostDirectory, hosts: Hosts) {
    this.#platform = platform;
    this.#directory = directory;
    this.#hosts = hosts;
    this.#startedAt = platform.clock.now();
  }

  liveness(host: Host): Liveness {
    if (host.forcedDown) return 'down';
    if (this.#platform.replica?.leads === false) throw new NeedsLead();
    if (this.#presences.get(host.id)?.link) return 'up';
    return this.#graceLeftMs(host.id) > 0 ? 'away' : 'down';
  }

  lastSeenAt(host: Host): number {
    const presence = this.#presences.get(host.id);
    if (!presence) return host.updatedAt;
    return presence.link ? this.#platform.clock.now() : presence.lastSeenAt;
  }

  /** The host's latest word on a guest, or nothing if it has not spoken to this process. */
  powerOf(hostId: string, guestId: string): Power | undefined {
    const guests = this.#presences.get(hostId)?.guests;
    return guests && (guests.get(guestId) ?? 'absent');
  }

  /** The host's latest word on a port, or nothing if it has not spoken to this process. */
  wiringOf(hostId: string, portId: string): PortReport | undefined {
    const ports = this.#presences.get(hostId)?.ports;
    return ports && (ports.get(portId) ?? { portId, wired: false });
  }

  /** Delivers a command across lost replies and reconnections, until the host is down or time runs out. */
  async command(
    hostId: string,
    command: GuestCommand,
    timeoutMs: number,
    signal: AbortSignal,
    evenIfForcedDown = false,
  ): Promise<Delivery> {
    const question: Question = (requestId) => ({ type: 'command', requestId, ...command });
    const answer = await this.#ask(hostId, question, timeoutMs, signal, evenIfForcedDown);
    signal.throwIfAborted();
    if (!answer) return { outcome: 'unanswered', reason: NO_ANSWER };
    const survived = command.action.kind === 'destroy' && this.powerOf(hostId, command.guestId) !== 'absent';
    const failure = answer.failure ?? (survived ? 'The host still has the guest.' : undefined);
    if (failure === undefined) return { outcome: 'done' };
    return { outcome: 'failed', reason: storable(failure) };
  }

  async readConsole(hostId: string, guestId: string): Promise<string | undefined> {
    const question: Question = (requestId) => ({ type: 'read-console', requestId, guestId });
    const answer = await this.#ask(hostId, question, QUERY_TIMEOUT_MS, new AbortController().signal);
    return answer?.type === 'console' && answer.failure === undefined ? answer.text : undefined;
  }

  async query<Asked extends Query>(
    hostId: string,
    query: Asked,
    timeoutMs = QUERY_TIMEOUT_MS,
    signal = new AbortController().signal,
  ): Promise<{ readonly value: AnswerTo<Asked['kind']> } | { readonly failure: string }> {
    const answer = await this.#ask(
      hostId,
      (requestId) => ({ type: 'query', requestId, query }),
      timeoutMs,
      signal,
    );
    signal.throwIfAborted();
    if (answer?.type !== 'answer') return { failure: NO_ANSWER };
    if (answer.failure !== undefined) return { failure: storable(answer.failure) };
    try {
      validate(QUERY_ANSWERS[query.kind], UNVERSIONED, answer.value, 'answer');
    } catch (error) {
      return { failure: storable(messageOf(error)) };
    }
    return { value: answer.value as AnswerTo<Asked['kind']> };
  }

  /** Waits, however long it takes, until the host is up or the signal aborts. */
  async untilUp(hostId: string, signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      const host = this.#directory.byId(hostId);
      if (host && this.liveness(host) === 'up') return;
      await this.#nextChange(hostId, signal);
    }
  }

  /** Whether the host is up, once it is no longer merely away. */
  async isUpInTheEnd(hostId: string, signal: AbortSignal): Promise<boolean> {
    while (true) {
      signal.throwIfAborted();
      const host = this.#directory.byId(hostId);
      const liveness = host ? this.liveness(host) : 'down';
      if (liveness !== 'away') return liveness === 'up';
      const graceOver = new AbortController();
      const cancelTimer = this.#platform.clock.after(this.#graceLeftMs(hostId), () => graceOver.abort());
      await this.#nextChange(hostId, AbortSignal.any([signal, graceOver.signal]));
      cancelTimer();
    }
  }

  /** Takes a connection whose credential has been checked. It counts once the agent has said hello. */
  accept(hostId: string, channel: Channel<ControlMessage>, address: string): void {
    const link: Link = new Link(channel, this.#platform.clock, {
      message: (message, awaited) => this.#receive(hostId, link, address, message, awaited),
      closed: (fault) => this.#lost(hostId, link, fault),
    });
    this.#links.set(link, hostId);
    if (this.#closed) link.close();
  }

  hostChanged(host: Host): void {
    if (!this.#directory.byId(host.id)) {
      this.disconnect(host.id);
      this.#presences.delete(host.id);
      this.events.emit('disconnected', host);
    }
    // What a host said while it was forced down counts again.
    const link = this.#presences.get(host.id)?.link;
    if (link && !host.forcedDown) {
      void this.#store(link, () => this.#platform.db.write((tx) => this.reported.run(tx, { host })));
    }
    this.#changes.emit(host.id);
    this.events.emit('changed', host);
  }

  disconnect(hostId: string): void {
    for (const [link, owner] of this.#links) {
      if (owner === hostId) link.close();
    }
  }

  close(): void {
    this.#closed = true;
    for (const link of this.#links.keys()) link.close();
    this.events.emit('closed');
  }

  async #ask(
    hostId: string,
    question: Question,
    timeoutMs: number,
    signal: AbortSignal,
    evenIfForcedDown = false,
  ): Promise<Answer | undefined> {
    const { clock } = this.#platform;
    const deadline = clock.now() + timeoutMs;
    while (!signal.aborted && !this.#closed && clock.now() < deadline) {
      const host = this.#directory.byId(hostId);
      const link = this.#presences.get(hostId)?.link;
      if (!host || (this.liveness(host) === 'down' && !(evenIfForcedDown && link))) return undefined;

      const waitMs = Math.min(
        deadline - clock.now(),
        link ? Number.POSITIVE_INFINITY : this.#graceLeftMs(hostId),
      );
      const round = new AbortController();
      const endRound = (): void => round.abort('over');
      const cancelTimer = clock.after(waitMs, endRound);
      signal.addEventListener('abort', endRound);
      const changed = this.#nextChange(hostId, round.signal).then(endRound);

      const answer = link?.open ? await link.ask(question, round.signal) : await changed;
      endRound();
      cancelTimer();
      signal.removeEventListener('abort', endRound);
      if (answer) return answer;
    }
    return undefined;
  }

  #nextChange(hostId: string, signal: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      const wake = (): void => {
        this.#changes.off(hostId, wake);
        signal.removeEventListener('abort', wake);
        resolve();
      };
      this.#changes.on(hostId, wake);
      signal.addEventListener('abort', wake);
    });
  }

  #graceLeftMs(hostId: string): number {
    const lastSeenAt = this.#presences.get(hostId)?.lastSeenAt ?? this.#startedAt;
    return lastSeenAt + RECONNECT_GRACE_MS - this.#platform.clock.now();
  }

  #receive(hostId: string, link: Link, address: string, message: AgentMessage, awaited: boolean): void {
    const host = this.#directory.byId(hostId);
    const presence = this.#presences.get(hostId);
    if (!host) link.close();
    else if (message.type === 'hello') this.#greet(host, link, address, message);
    else if (presence?.link !== link) link.close('It spoke before saying hello.');
    else if (message.type === 'wiring') {
      notePorts(presence.ports, message.ports);
      if (closeIfExcessive(link, presence)) return;
      const portIds = message.ports.map((port) => port.portId);
      this.events.emit('wiring', portIds);
    } else if (message.type === 'report' || message.type === 'result') {
      noteGuest(presence.guests, message.guest);
      if (closeIfExcessive(link, presence) || awaited) return;
      presence.news.add(message.guest.guestId);
    }
  }

  #greet(host: Host, link: Link, address: string, hello: Extract<AgentMessage, { type: 'hello' }>): void {
    if (hello.protocol > PROTOCOL_VERSION) {
      link.close('The agent is too new for this control plane. Upgrade the control plane first.');
      return;
    }
    const guests = new Map<string, Power>();
    for (const guest of hello.guests) noteGuest(guests, guest);
    const ports = new Map<string, PortReport>();
    notePorts(ports, hello.ports ?? []);
    if (closeIfExcessive(link, { guests, ports })) return;
    const older = this.#presences.get(host.id)?.link;
    older?.close('A newer connection took its place.');
    if (older) this.events.emit('disconnected', host);
    const news = new GuestNews((guestIds) => this.#review(host.id, link, guestIds));
    this.#presences.set(host.id, { link, lastSeenAt: this.#platform.clock.now(), guests, ports, news });

    this.#changes.emit(host.id);

    void this.#store(link, async () => {
      const { db, log } = this.#platform;
      if (address !== host.address || !isDeepStrictEqual(hello.host, host.report)) {
        await db.write((tx) => this.#hosts.recordReport(tx, host, hello.host, address));
      }
      const { stale } = await db.write(async (tx) => {
        const greeting: Greeting = { host, stale: [] };
        await this.reported.run(tx, { host });
        await this.greeting.run(tx, greeting);
        return greeting;
      });
      const current = this.#directory.byId(host.id);
      if (!current || !link.open) return;
      this.events.emit('connected', current, (update) => link.send({ type: 'network', ...update }));
      // Only now, because a welcome ends the agent's back-off.
      link.send({ type: 'welcome', protocol: PROTOCOL_VERSION, stale });
      if (!host.simulated) log.info({ host: host.name, address }, 'An agent connected');
    });
  }

  async #review(hostId: string, link: Link, guestIds: readonly string[] | undefined): Promise<void> {
    const host = this.#directory.byId(hostId);
    if (!host || this.#closed) return;
    const report = guestIds ? { host, guestIds } : { host };
    await this.#store(link, () => this.#platform.db.write((tx) => this.reported.run(tx, report)));
  }

  /** What cannot be stored is not lost: the agent reconnects, and its hello says everything again. */
  #store(link: Link, write: () => Promise<void>): Promise<void> {
    return write().catch((error) => link.close(`Cannot store its report: ${messageOf(error)}`));
  }

  #lost(hostId: string, link: Link, fault: string | undefined): void {
    this.#links.delete(link);
    const host = this.#directory.byId(hostId);
    const presence = this.#presences.get(hostId);
    // One that ends before its hello, as that of `berth doctor` does, was never the host's.
    if (host && !this.#closed && (fault || (!host.simulated && presence?.link === link))) {
      this.#platform.log.warn({ host: host.name, fault }, 'An agent disconnected');
    }
    if (presence?.link !== link) return;
    presence.link = undefined;
    presence.lastSeenAt = this.#platform.clock.now();
    this.#changes.emit(hostId);
    if (host) this.events.emit('disconnected', host);
  }
}
