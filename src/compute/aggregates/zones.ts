import type { Reader, Transaction } from '../../platform/index.ts';
import { type Metadata, metadataByHost } from './store.ts';

/** The zone of a host that no aggregate puts in another. */
export const DEFAULT_ZONE = 'nova';
export const ZONE_KEY = 'availability_zone';

const NO_AGGREGATES: readonly Metadata[] = [];

/** The zones that some aggregates name. For one host there is at most one. */
export function zonesNamedBy(aggregates: readonly Metadata[]): string[] {
  return [...new Set(aggregates.flatMap((metadata) => metadata[ZONE_KEY] ?? []))];
}

/** What their aggregates say of the hosts, in memory, so that scheduling reads no row for it. */
export class Zones {
  readonly #byHost = new Map<string, readonly Metadata[]>();
  readonly #hostCounts = new Map<string, number>();

  async load(reader: Reader): Promise<void> {
    const stored = await metadataByHost(reader);
    this.#byHost.clear();
    this.#hostCounts.clear();
    for (const [hostId, aggregates] of stored) this.#put(hostId, aggregates);
  }

  of(hostId: string): string {
    return this.metadataOf(hostId).find((metadata) => ZONE_KEY in metadata)?.[ZONE_KEY] ?? DEFAULT_ZONE;
  }

  /** Whether it is the default zone, or has a host. */
  has(zone: string): boolean {
    return zone === DEFAULT_ZONE || (this.#hostCounts.get(zone) ?? 0) > 0;
  }

  /** Of each aggregate that the host is in. */
  metadataOf(hostId: string): readonly Metadata[] {
    return this.#byHost.get(hostId) ?? NO_AGGREGATES;
  }

  /** Call it under the lock of the host's provider. The change shows at once, so the lock's next holder sees it. */
  stage(tx: Transaction, hostId: string, aggregates: readonly Metadata[]): void {
    const before = this.metadataOf(hostId);
    this.#put(hostId, aggregates);
    tx.outdate('zones');
    tx.onRollback(() => {
      if (this.metadataOf(hostId) === aggregates) this.#put(hostId, before);
    });
  }

  #put(hostId: string, aggregates: readonly Metadata[]): void {
    this.#count(this.metadataOf(hostId), -1);
    this.#count(aggregates, 1);
    this.#byHost.set(hostId, aggregates);
  }

  #count(aggregates: readonly Metadata[], change: number): void {
    for (const zone of zonesNamedBy(aggregates)) {
      this.#hostCounts.set(zone, (this.#hostCounts.get(zone) ?? 0) + change);
    }
  }
}
