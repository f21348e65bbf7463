import type { HostReport, NetworkReach } from '../protocol/index.ts';
import type { HostRow } from './store.ts';

export interface Host {
  readonly id: string;
  /** The id that Nova's early microversions use. */
  readonly number: number;
  readonly name: string;
  /** The root of the host's tree in the ledger, and the id of its hypervisor. */
  readonly providerId: string;
  readonly simulated: boolean;
  readonly report: HostReport;
  readonly address: string;
  readonly disabled: boolean;
  readonly disabledReason: string | null;
  readonly forcedDown: boolean;
  readonly revision: number;
  readonly updatedAt: number;
}

export function hostOf(row: HostRow): Host {
  return {
    id: row.id,
    number: row.number,
    name: row.name,
    providerId: row.provider_id,
    simulated: row.secret_hash === null,
    report: JSON.parse(row.report),
    address: row.address,
    disabled: row.disabled === 1,
    disabledReason: row.disabled_reason,
    forcedDown: row.forced_down === 1,
    revision: row.revision,
    updatedAt: row.updated_at,
  };
}

/** What port binding needs to know of a host. */
export interface HostReach {
  readonly name: string;
  readonly networks: NetworkReach;
}

export function reachOf({ name, report }: Host): HostReach {
  return { name, networks: report.networks };
}

/** The committed hosts, in memory, so that scheduling reads no row for a host that it passes over. */
export class HostDirectory {
  readonly #byId = new Map<string, Host>();
  readonly #byName = new Map<string, Host>();
  readonly #byProvider = new Map<string, Host>();

  /** Oldest first. */
  all(): Host[] {
    return [...this.#byId.values()].sort((a, b) => a.number - b.number);
  }

  byId(id: string): Host | undefined {
    return this.#byId.get(id);
  }

  byName(name: string): Host | undefined {
    return this.#byName.get(name);
  }

  byProvider(providerId: string): Host | undefined {
    return this.#byProvider.get(providerId);
  }

  put(host: Host): void {
    if (host.revision < (this.#byId.get(host.id)?.revision ?? 0)) return;
    this.#byId.set(host.id, host);
    this.#byName.set(host.name, host);
    this.#byProvider.set(host.providerId, host);
  }

  reset(hosts: readonly Host[]): void {
    for (const known of [...this.#byId.values()]) this.remove(known);
    for (const host of hosts) this.put(host);
  }

  remove(host: Host): void {
    this.#byId.delete(host.id);
    this.#byName.delete(host.name);
    this.#byProvider.delete(host.providerId);
  }
}
