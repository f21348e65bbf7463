import type { Json } from '../nodes/node.ts';
import { Records, type Stamped } from '../records.ts';

/** What can carry a VIF. The lock of its node covers it. */
export interface Carrier extends Stamped {
  readonly node_id: string;
  readonly vif_id: string | null;
}

export interface Port extends Carrier {
  readonly group_id: string | null;
  readonly address: string;
  readonly pxe_enabled: boolean;
  readonly physical_network: string | null;
  readonly local_link_connection: Json;
}

export interface PortGroup extends Carrier {
  readonly name: string | null;
  readonly address: string | null;
  readonly mode: string;
  readonly properties: Json;
  readonly standalone_ports_supported: boolean;
}

export const portRecords = new Records<Port>({
  table: 'node_ports',
  noun: 'port',
  json: ['extra', 'local_link_connection'],
  flags: ['pxe_enabled'],
  unique: ['address'],
});

export const groupRecords = new Records<PortGroup>({
  table: 'node_port_groups',
  noun: 'port group',
  json: ['extra', 'properties'],
  flags: ['standalone_ports_supported'],
  unique: ['name', 'address'],
});
