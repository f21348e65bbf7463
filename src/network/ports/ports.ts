import { policy } from '../../identity/index.ts';
import type { Caller, Page, Platform, Reader } from '../../platform/index.ts';
import { type AddressRow, addressesOf } from '../addresses/store.ts';
import { groupBy } from '../group-by.ts';
import { viewerOf } from '../resource/standard.ts';
import type { Listing } from '../resource/store.ts';
import * as store from './store.ts';

export type Port = store.PortRow & { readonly addresses: readonly AddressRow[] };

async function load(reader: Reader, caller: Caller, id: string): Promise<Port> {
  const row = await store.getPort(reader, viewerOf(caller, policy.port.read), id);
  return { ...row, addresses: await addressesOf(reader, [id]) };
}

export class Ports {
  readonly #platform: Platform;

  constructor(platform: Platform) {
    this.#platform = platform;
  }

  list(caller: Caller, listing: Listing, addressFilter: store.AddressFilter): Promise<Page<Port>> {
    const viewer = viewerOf(caller, policy.port.read);
    return this.#platform.db.read(async (reader) => {
      const page = await store.listPorts(reader, viewer, listing, addressFilter);
      const ids = page.items.map((row) => row.id);
      const addresses = groupBy(await addressesOf(reader, ids), (address) => address.port_id);
      return {
        ...page,
        items: page.items.map((row) => ({ ...row, addresses: addresses.get(row.id) ?? [] })),
      };
    });
  }

  show(caller: Caller, id: string): Promise<Port> {
    return this.#platform.db.read((reader) => load(reader, caller, id));
  }
}
