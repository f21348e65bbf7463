import { EventEmitter, once } from 'node:events';
import { isDeepStrictEqual } from 'node:util';
import type { HostPort, NetworkUpdate, Nic, PortReport } from '../../protocol/index.ts';
import type { NetworkDriver } from '../driver.ts';

const PORT_WAIT_MS = 60_000;

type Port = Pick<HostPort, 'role' | 'active' | 'enabled' | 'obstacle'>;

/** A data plane that carries no packets, but reports each port as a real one would. */
export class SimulatedNetwork implements NetworkDriver {
  readonly #ports = new Map<string, Port>();
  readonly #plugged = new Set<string>();
  readonly #reports = new Map<string, PortReport>();
  readonly #updates = new EventEmitter().setMaxListeners(0);
  #listener: (reports: PortReport[]) => void = () => undefined;

  update({ sequence, changes }: NetworkUpdate): void {
    const changed = new Set(sequence === 0 ? this.#ports.keys() : []);
    if (sequence === 0) this.#ports.clear();
    for (const [id, port] of Object.entries(changes.ports ?? {})) {
      changed.add(id);
      if (port === null) {
        this.#ports.delete(id);
      } else {
        const { role, active, enabled, obstacle } = port;
        this.#ports.set(id, { role, active, enabled, obstacle });
      }
    }
    this.#report([...changed]);
    this.#updates.emit('update');
  }

  reports(): PortReport[] {
    return [...this.#reports.values()];
  }

  watch(listener: (reports: PortReport[]) => void): void {
    this.#listener = listener;
  }

  async untilReady(nics: readonly Nic[], signal: AbortSignal): Promise<void> {
    if (this.#obstacle(nics) === undefined) return;
    const patience = new AbortController();
    const giveUp = (): void => patience.abort();
    const timer = setTimeout(giveUp, PORT_WAIT_MS);
    signal.addEventListener('abort', giveUp);
    try {
      signal.throwIfAborted();
      while (this.#obstacle(nics) !== undefined) await once(this.#updates, 'update', patience);
    } catch {
      signal.throwIfAborted();
      throw new Error(this.#obstacle(nics));
    } finally {
      clearTimeout(timer);
      signal.removeEventListener('abort', giveUp);
    }
  }

  plug(nics: readonly Nic[]): void {
    for (const { portId } of nics) this.#plugged.add(portId);
    this.#report(nics.map((nic) => nic.portId));
  }

  unplug(nics: readonly Nic[]): void {
    for (const { portId } of nics) this.#plugged.delete(portId);
    this.#report(nics.map((nic) => nic.portId));
  }

  #obstacle(nics: readonly Nic[]): string | undefined {
    for (const { portId } of nics) {
      const port = this.#ports.get(portId);
      const obstacle = port ? port.obstacle : 'the control plane has not sent it to this host';
      if (obstacle !== null) return `Cannot wire port ${portId}: ${obstacle}`;
    }
    return undefined;
  }

  #reportOf(portId: string): PortReport | undefined {
    const port = this.#ports.get(portId);
    if (!port) return undefined;
    if (port.obstacle !== null) return { portId, wired: false, fault: port.obstacle };
    const isInUse = port.role !== 'guest' || this.#plugged.has(portId);
    return isInUse && port.active && port.enabled ? { portId, wired: true } : undefined;
  }

  #report(portIds: readonly string[]): void {
    const news: PortReport[] = [];
    for (const portId of portIds) {
      const report = this.#reportOf(portId);
      if (isDeepStrictEqual(report, this.#reports.get(portId))) continue;
      if (report) this.#reports.set(portId, report);
      else this.#reports.delete(portId);
      news.push(report ?? { portId, wired: false });
    }
    if (news.length > 0) this.#listener(news);
  }
}
