import { EventEmitter, once } from 'node:events';
import { type FileHandle, mkdir } from 'node:fs/promises';
import path from 'node:path';
import type { Logger } from 'pino';
import {
  applyNetworkUpdate,
  type Diagnostics,
  emptyNetworkState,
  type NetworkReach,
  type NetworkState,
  type NetworkUpdate,
  type Nic,
  type PortReport,
} from '../../protocol/index.ts';
import type { NetworkDriver } from '../driver.ts';
import { DataPlane, faultEveryPort } from './data-plane.ts';
import { inspectNetwork } from './inspect.ts';
import { changedReports } from './reports.ts';
import { Rounds } from './rounds.ts';
import { copyOf, type Desired, desire, SavedState } from './saved-state.ts';
import type { ServiceOptions } from './service.ts';
import { openServices } from './services.ts';
import type { NetworkSettings } from './settings.ts';
import { countTraffic, makeTap, removeTaps } from './taps.ts';

/** A real host's network. It changes nothing until it knows a state, and leaves all in place when it closes. */
export class HostNetwork implements NetworkDriver {
  readonly reach: NetworkReach;
  readonly #dataPlane: DataPlane;
  readonly #saved: SavedState;
  readonly #log: Logger;
  readonly #rounds = new Rounds((thorough) => this.#round(thorough));
  readonly #events = new EventEmitter().setMaxListeners(0);
  /** Updates gather here between rounds. */
  #latest: NetworkState = emptyNetworkState();
  #hasNews = false;
  #desired: Desired | undefined;
  #reports = new Map<string, PortReport>();

  /** Checks the host, and restores the state that is saved in `dir`. */
  static async open(settings: NetworkSettings, { dir, accounts, log }: ServiceOptions): Promise<HostNetwork> {
    const reach = await inspectNetwork(settings);
    await mkdir(dir, { recursive: true, mode: 0o700 });
    const services = openServices({ dir: path.join(dir, 'services'), accounts, log }, settings.ipxeDir);
    const saved = new SavedState(dir, log);
    const network = new HostNetwork(reach, new DataPlane(settings, services, log), saved, log);
    network.#desired = await saved.load();
    if (network.#desired) network.#latest = copyOf(network.#desired.state);
    await network.repair();
    return network;
  }

  private constructor(reach: NetworkReach, dataPlane: DataPlane, saved: SavedState, log: Logger) {
    this.reach = reach;
    this.#dataPlane = dataPlane;
    this.#saved = saved;
    this.#log = log;
  }

  update(update: NetworkUpdate): void {
    applyNetworkUpdate(this.#latest, update);
    this.#hasNews = true;
    void this.reconcile();
  }

  reports(): PortReport[] {
    return [...this.#reports.values()];
  }

  watch(listener: (reports: PortReport[]) => void): void {
    this.#events.on('reports', listener);
  }

  /** Resolves once the updates and taps so far have been dealt with, for better or worse. */
  reconcile(): Promise<void> {
    return this.#rounds.request();
  }

  /** Also looks for what others have changed. A timer calls it. */
  repair(): Promise<void> {
    return this.#rounds.request(true);
  }

  /** Makes the NIC's tap, which carries nothing until a round has wired it. */
  plug(guestId: string, nic: Nic): Promise<FileHandle> {
    return makeTap(guestId, nic);
  }

  /** Call once QEMU has let go of the taps. */
  async unplug(guestId: string, portIds: readonly string[]): Promise<void> {
    if (portIds.length === 0) return;
    await removeTaps(guestId, portIds);
    await this.reconcile();
  }

  /** Call once the NICs are plugged. Throws the reason if one is not wired in time. */
  async untilWired(nics: readonly Nic[], timeoutMs: number, signal: AbortSignal): Promise<void> {
    const timeout = AbortSignal.timeout(timeoutMs);
    const either = AbortSignal.any([signal, timeout]);
    await this.reconcile();
    for (;;) {
      signal.throwIfAborted();
      const [problem] = nics.flatMap(({ portId }) => this.#problemOf(portId) ?? []);
      if (problem === undefined) return;
      if (timeout.aborted) throw new Error(problem);
      await once(this.#events, 'round', { signal: either }).catch(() => undefined);
    }
  }

  /** What has passed through each of a guest's NICs since it was plugged, oldest first. */
  async trafficOf(guestId: string): Promise<Diagnostics['nics']> {
    return (await countTraffic(guestId)).flatMap((traffic) => {
      const port = this.#latest.ports.get(traffic.portId);
      return port ? [{ ...traffic, macAddress: port.macAddress }] : [];
    });
  }

  close(): Promise<void> {
    return this.#rounds.close();
  }

  #problemOf(portId: string): string | undefined {
    const port = this.#desired?.state.ports.get(portId);
    if (!port) return `The control plane has not told the host about port ${portId}.`;
    const report = this.#reports.get(portId);
    // A guest may start with a port that is meant to carry nothing.
    if (report?.wired || !port.enabled) return undefined;
    return `Port ${portId} is not wired: ${report?.fault ?? 'its services are not ready.'}`;
  }

  async #round(thorough: boolean): Promise<boolean> {
    const reports = await this.#converge(thorough).catch((error) => faultEveryPort(this.#latest, error));
    const before = this.#reports;
    this.#reports = new Map(reports.map((report) => [report.portId, report]));
    const changes = changedReports(before, this.#reports);
    for (const { portId, fault } of changes)
      if (fault) this.#log.warn({ portId, fault }, 'A port is not wired');
    if (changes.length > 0) this.#events.emit('reports', changes);
    this.#events.emit('round');
    return reports.every(({ fault }) => fault === undefined);
  }

  async #converge(thorough: boolean): Promise<PortReport[]> {
    if (this.#hasNews) {
      this.#desired = desire(this.#latest, this.#desired);
      this.#hasNews = false;
      // Saved first, so that the next agent never undoes what this one did.
      await this.#saved.save(this.#desired);
    }
    return this.#desired ? this.#dataPlane.converge(this.#desired, thorough) : [];
  }
}
