import type { Reader } from '../../platform/index.ts';

/** The zone of a host that no aggregate puts in another. */
export const DEFAULT_ZONE = 'nova';

/** The committed zones of the hosts, in memory. */
export class Zones {
  static async load(_reader: Reader): Promise<Zones> {
    return new Zones();
  }

  of(_hostId: string): string {
    return DEFAULT_ZONE;
  }

  has(zone: string): boolean {
    return zone === DEFAULT_ZONE;
  }
}
