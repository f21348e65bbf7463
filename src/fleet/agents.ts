import { EventEmitter } from 'node:events';
import { isDeepStrictEqual } from 'node:util';
import { Hook, messageOf, type Platform } from '../platform/index.ts';
import {
  type AgentMessage,
  type Channel,
  type ControlMessage,
  type GuestCommand,
  type GuestReport,
  type Power,
  PROTOCOL_VERSION,
} from '../protocol/index.ts';
import type { Host, HostDirectory } from './directory.ts';
import type { Hosts } from './hosts.ts';
import { type Answer, Link, type Question } from './link.ts';

/** How long work waits for a host to come back, as after a restart of its agent or of the control plane. */
export const RECONNECT_GRACE_MS = 60_000;

const CONSOLE_TIMEOUT_MS = 10_000;
const LONGEST_REASON = 4096;

/** `away` is not connected, but not yet for long. */
export type Liveness = 'up' | 'away' | 'down';

export type Delivery =
  { readonly outcome: 'done' } | { readonly outcome: 'failed' | 'unanswered'; readonly reason: string };

/** `guestIds` is missing when the host has listed all of its guests. */
export interface GuestsReported {
  readonly host: Host;
  readonly guestIds?: readonly string[];
}

interface Presence {
  link: Link | undefined;
  lastSeenAt: number;
  guests: Map<string, Power>;
}

/** The agents' connections. All of this lives in memory: a heartbeat or a reconnection writes no row. */
export class Agents {
  /** A host has said something that no command is waiting for. Handlers read it with `powerOf`. */
  readonly reported = new Hook<GuestsReported>();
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

  /** Delivers a command across lost replies and reconnections, until the host is down or time runs out. */
  async command(
    hostId: string,
    command: GuestCommand,
    timeoutMs: number,
    signal: AbortSignal,
  ): Promise<Delivery> {
    const question: Question = (requestId) => ({ type: 'command', requestId, ...command });
    const answer = await this.#ask(hostId, question, timeoutMs, signal);
    signal.throwIfAborted();
    if (!answer) return { outcome: 'unanswered', reason: 'The host did not answer.' };
    const survived = command.action.kind === 'destroy' && this.powerOf(hostId, command.guestId) !== 'absent';
    const failure = answer.failure ?? (survived ? 'The host still has the guest.' : undefined);
    if (failure === undefined) return { outcome: 'done' };
    // The reason will be stored, and PostgreSQL takes no NUL.
    return { outcome: 'failed', reason: failure.slice(0, LONGEST_REASON).replaceAll('\0', '') };
  }

  async readConsole(hostId: string, guestId: string): Promise<string | undefined> {
    const question: Question = (requestId) => ({ type: 'read-console', requestId, guestId });
    const answer = await this.#ask(hostId, question, CONSOLE_TIMEOUT_MS, new AbortController().signal);
    return answer?.type === 'console' && answer.failure === undefined ? answer.text : undefined;
  }

  /** Waits, however long it takes, until the host is up or the signal aborts. */
  async untilUp(hostId: string, signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      const host = this.#directory.byId(hostId);
      if (host && this.liveness(host) === 'up') return;
      await this.#nextChange(hostId, signal);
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

  hostChanged(hostId: string): void {
    if (!this.#directory.byId(hostId)) {
      this.disconnect(hostId);
      this.#presences.delete(hostId);
    }
    this.#changes.emit(hostId);
  }

  disconnect(hostId: string): void {
    for (const [link, owner] of this.#links) {
      if (owner === hostId) link.close();
    }
  }

  close(): void {
    this.#closed = true;
    for (const link of this.#links.keys()) link.close();
  }

  async #ask(
    hostId: string,
    question: Question,
    timeoutMs: number,
    signal: AbortSignal,
  ): Promise<Answer | undefined> {
    const { clock } = this.#platform;
    const deadline = clock.now() + timeoutMs;
    while (!signal.aborted && !this.#closed && clock.now() < deadline) {
      const host = this.#directory.byId(hostId);
      if (!host || this.liveness(host) === 'down') return undefined;

      const link = this.#presences.get(hostId)?.link;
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
    else if ('guest' in message) {
      note(presence.guests, message.guest);
      if (awaited) return;
      const report = { host, guestIds: [message.guest.guestId] };
      this.#store(link, () => this.#platform.db.write((tx) => this.reported.run(tx, report)));
    }
  }

  #greet(host: Host, link: Link, address: string, hello: Extract<AgentMessage, { type: 'hello' }>): void {
    if (hello.protocol > PROTOCOL_VERSION) {
      link.close('The agent is too new for this control plane. Upgrade the control plane first.');
      return;
    }
    this.#presences.get(host.id)?.link?.close('A newer connection took its place.');
    const guests = new Map<string, Power>();
    for (const guest of hello.guests) note(guests, guest);
    this.#presences.set(host.id, { link, lastSeenAt: this.#platform.clock.now(), guests });

    this.#changes.emit(host.id);

    this.#store(link, async () => {
      const { db, log } = this.#platform;
      if (address !== host.address || !isDeepStrictEqual(hello.host, host.report)) {
        await db.write((tx) => this.#hosts.recordReport(tx, host, hello.host, address));
      }
      await db.write((tx) => this.reported.run(tx, { host }));
      // Only now, because a welcome ends the agent's back-off.
      link.send({ type: 'welcome', protocol: PROTOCOL_VERSION });
      if (!host.simulated) log.info({ host: host.name, address }, 'An agent connected');
    });
  }

  /** What cannot be stored is not lost: the agent reconnects, and its hello says everything again. */
  #store(link: Link, write: () => Promise<void>): void {
    write().catch((error) => link.close(`Cannot store its report: ${messageOf(error)}`));
  }

  #lost(hostId: string, link: Link, fault: string | undefined): void {
    this.#links.delete(link);
    const host = this.#directory.byId(hostId);
    if (host && !this.#closed && (fault || !host.simulated)) {
      this.#platform.log.warn({ host: host.name, fault }, 'An agent disconnected');
    }
    const presence = this.#presences.get(hostId);
    if (presence?.link !== link) return;
    presence.link = undefined;
    presence.lastSeenAt = this.#platform.clock.now();
    this.#changes.emit(hostId);
  }
}

function note(guests: Map<string, Power>, { guestId, power }: GuestReport): void {
  if (power === 'absent') guests.delete(guestId);
  else guests.set(guestId, power);
}
