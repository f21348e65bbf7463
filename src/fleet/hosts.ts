import { randomUUID } from 'node:crypto';
import { inventoryOf, type Placement } from '../placement/index.ts';
import { type Clock, conflict, flag, Hook, notFound, type Transaction } from '../platform/index.ts';
import type { HostReport } from '../protocol/index.ts';
import { HostDevices } from './devices.ts';
import { type Host, type HostDirectory, hostOf } from './directory.ts';
import * as store from './store.ts';

export interface Enrolment {
  readonly name: string;
  readonly report: HostReport;
  readonly address: string;
  /** Null for a simulated host. */
  readonly secretHash: string | null;
}

export interface HostSettings {
  readonly disabled?: { readonly value: boolean; readonly reason: string | null } | undefined;
  readonly forcedDown?: boolean | undefined;
}

function totalsOf(report: HostReport): Record<string, number> {
  return { VCPU: report.vcpus, MEMORY_MB: report.memoryMb, DISK_GB: report.diskGb };
}

/** Every change to a host. Each runs in the caller's transaction. */
export class Hosts {
  /** Before a host goes. A handler refuses, or removes what it keeps there. */
  readonly deleting = new Hook<Host>();
  readonly devices: HostDevices;
  readonly #directory: HostDirectory;
  readonly #placement: Placement;
  readonly #clock: Clock;
  readonly #changed: (host: Host) => void;

  constructor(directory: HostDirectory, placement: Placement, clock: Clock, changed: (host: Host) => void) {
    this.devices = new HostDevices(placement);
    this.#directory = directory;
    this.#placement = placement;
    this.#clock = clock;
    this.#changed = changed;
  }

  /** Adds a host and its provider. A host that is already known keeps both, and takes the new secret. */
  async enrol(tx: Transaction, { name, report, address, secretHash }: Enrolment): Promise<Host> {
    await tx.lock('host', name);
    const known = await store.findHost(tx, 'name', name);
    if (known) {
      const host = hostOf(known);
      if (host.simulated !== (secretHash === null)) {
        throw conflict(`The name ${name} belongs to a ${host.simulated ? 'simulated' : 'real'} host.`);
      }
      return known.secret_hash === secretHash ? host : this.#update(tx, host, { secret_hash: secretHash });
    }

    const providerId = randomUUID();
    await this.devices.prepare(tx, { name, providerId, report }, [name]);
    await this.#placement.providers.create(tx, 'berth', { id: providerId, name });
    await this.#syncInventory(tx, providerId, undefined, report);
    await this.devices.sync(tx, { name, providerId, report });
    const row = await store.insertHost(tx, {
      id: randomUUID(),
      name,
      provider_id: providerId,
      secret_hash: secretHash,
      report: JSON.stringify(report),
      address,
      disabled: 0,
      disabled_reason: null,
      forced_down: 0,
      revision: 1,
      updated_at: this.#clock.now(),
    });
    return this.#publish(tx, row);
  }

  async replaceSecret(tx: Transaction, host: Host, secretHash: string): Promise<void> {
    await this.#update(tx, await this.#lock(tx, host), { secret_hash: secretHash });
  }

  async recordReport(tx: Transaction, host: Host, report: HostReport, address: string): Promise<void> {
    const current = await this.#lock(tx, host);
    await this.devices.sync(tx, { ...current, report });
    await this.#syncInventory(tx, current.providerId, current.report, report);
    await this.#update(tx, current, { report: JSON.stringify(report), address });
  }

  /** Applies the stored report again, for what it could not change while a device was held. */
  async reviewDevices(tx: Transaction, host: Host): Promise<void> {
    await this.devices.sync(tx, await this.#lock(tx, host));
  }

  async configure(tx: Transaction, host: Host, { disabled, forcedDown }: HostSettings): Promise<Host> {
    const current = await this.#lock(tx, host);
    return this.#update(tx, current, {
      disabled: flag(disabled?.value ?? current.disabled),
      disabled_reason: disabled ? disabled.reason : current.disabledReason,
      forced_down: flag(forcedDown ?? current.forcedDown),
    });
  }

  /** Also drops the host's providers, and with its row goes its agent's credential. */
  async delete(tx: Transaction, host: Host): Promise<void> {
    await this.#lock(tx, host);
    // A boot claims under this lock, so none can land between the handlers' checks and the end.
    const deviceIds = [...(await this.devices.of(tx, [host])).keys()];
    await tx.lock('provider', [host.providerId, ...deviceIds]);
    await this.deleting.run(tx, host);
    await store.deleteJoinTokens(tx, host.name);
    await store.deleteHost(tx, host.id);
    for (const id of [...deviceIds, host.providerId]) await this.#placement.providers.delete(tx, 'berth', id);
    tx.outdate('hosts');
    tx.afterCommit(() => {
      this.#directory.remove(host);
      this.#changed(host);
    });
  }

  async #lock(tx: Transaction, host: Host): Promise<Host> {
    await tx.lock('host', host.name);
    const row = await store.findHost(tx, 'name', host.name);
    if (row?.id !== host.id) throw notFound(`Host ${host.name} could not be found.`);
    return hostOf(row);
  }

  async #update(tx: Transaction, host: Host, change: store.HostChange): Promise<Host> {
    const row = await store.updateHost(tx, host.id, { ...change, updated_at: this.#clock.now() });
    if (!row) throw new Error(`Host ${host.name} went while it was locked.`);
    return this.#publish(tx, row);
  }

  #publish(tx: Transaction, row: store.HostRow): Host {
    const host = hostOf(row);
    tx.outdate('hosts');
    tx.afterCommit(() => {
      this.#directory.put(host);
      this.#changed(host);
    });
    return host;
  }

  /** Only a total that the hardware has changed is written, so that an operator's settings stay. */
  async #syncInventory(
    tx: Transaction,
    providerId: string,
    old: HostReport | undefined,
    report: HostReport,
  ): Promise<void> {
    const oldTotals = old ? totalsOf(old) : {};
    const changes = Object.entries(totalsOf(report)).filter(([name, total]) => total !== oldTotals[name]);
    if (changes.length === 0) return;

    await this.#placement.providers.editInventories(tx, providerId, (inventories) => {
      for (const [resourceClass, total] of changes) {
        const reserved = resourceClass === 'MEMORY_MB' ? report.reservedMemoryMb : 0;
        const current = inventories.get(resourceClass) ?? inventoryOf(total, { reserved, maxUnit: total });
        const maxUnit = current.maxUnit === current.total ? total : current.maxUnit;
        inventories.set(resourceClass, { ...current, total, maxUnit });
      }
    });
  }
}
