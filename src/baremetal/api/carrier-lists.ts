import { policy } from '../../identity/index.ts';
import { parseMac } from '../../network/index.ts';
import { optional, type Reader, Type } from '../../platform/index.ts';
import { confinementOf, requireNode } from '../nodes/access.ts';
import { onNodesOf } from '../nodes/search.ts';
import type { Carrier } from '../ports/store.ts';
import type { Matches, Records } from '../records.ts';
import { type ListRequest, list, listFields } from './listing.ts';
import type { Getters, Resource } from './resource.ts';

export const CARRIER_FIELDS: Getters<Carrier> = {
  node_uuid: (carrier) => carrier.node_id,
  internal_info: (carrier) => (carrier.vif_id === null ? {} : { tenant_vif_port_id: carrier.vif_id }),
};

export const carrierListFields = {
  ...listFields,
  node: optional(Type.String()),
  address: optional(Type.String()),
};

export interface CarrierSearch<Item> {
  readonly inDetail: boolean;
  /** An id or a name. */
  readonly node: string | undefined;
  readonly matches?: Matches<Item>;
}

/** Lists ports or port groups, of the nodes that the caller sees. */
export async function listCarriers<Item extends Carrier>(
  reader: Reader,
  resource: Resource<Item>,
  records: Records<Item>,
  request: ListRequest & { readonly query: { readonly address?: string } },
  search: CarrierSearch<Item>,
): Promise<object> {
  const { caller, query } = request;
  const node =
    search.node === undefined ? undefined : await requireNode(reader, caller, policy.node.read, search.node);
  const address = query.address === undefined ? undefined : parseMac(query.address, 'address');
  const matches = { ...search.matches, node_id: node?.id, address } as unknown as Matches<Item>;
  const confine = onNodesOf(reader, confinementOf(caller));
  return list(resource, request, (page) => records.page(reader, matches, page, confine), search.inDetail);
}
