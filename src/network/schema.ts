import { type Flag, tablesOf } from '../platform/index.ts';
import type { Ipv6Mode } from '../protocol/index.ts';
import type { NodeLink } from './node-ports.ts';
import type { NodeTables } from './nodes/schema.ts';
import type { StandardColumns } from './resource/columns.ts';
import type { RouterTables } from './routers/schema.ts';
import type { SecurityTables } from './security-groups/schema.ts';
import type { SubnetPoolTables } from './subnet-pools/schema.ts';
import type { SwitchTables } from './switches/schema.ts';

/** Each has a table of its name with an s. */
export type QuotaResource =
  | 'network'
  | 'subnet'
  | 'subnetpool'
  | 'port'
  | 'router'
  | 'floatingip'
  | 'security_group'
  | 'security_group_rule';

export type VnicType = 'normal' | 'baremetal';

export interface NetworkTables
  extends SecurityTables,
    RouterTables,
    SubnetPoolTables,
    SwitchTables,
    NodeTables {
  networks: StandardColumns & {
    shared: Flag;
    mtu: number;
    external: Flag;
    admin_state_up: Flag;
    /** The default for new ports. */
    port_security_enabled: Flag;
  };
  network_segments: {
    id: string;
    network_id: string;
    position: number;
    network_type: 'flat' | 'vlan' | 'vxlan';
    physical_network: string | null;
    segmentation_id: number | null;
  };
  subnets: StandardColumns & {
    network_id: string;
    ip_version: 4 | 6;
    cidr: string;
    gateway_ip: string | null;
    enable_dhcp: Flag;
    allocation_pools: string;
    dns_nameservers: string;
    host_routes: string;
    ipv6_address_mode: Ipv6Mode | null;
    ipv6_ra_mode: Ipv6Mode | null;
    subnetpool_id: string | null;
  };
  free_ranges: { pool: string; low: string; high: string };
  ports: StandardColumns & {
    network_id: string;
    mac_address: string;
    status: 'ACTIVE' | 'DOWN';
    device_id: string;
    device_owner: string;
    server_id: string | null;
    nic_index: number | null;
    made_for_server: Flag;
    /**
     * Unlike `device_owner`, the API cannot write it. Only Berth binds or deletes a port that is no guest's. The last
     * three roles serve bare-metal nodes, and are explained in `nodes/`.
     */
    role: 'guest' | 'router' | 'floating' | 'anchor' | 'netboot' | 'spare';
    /** The router that has the port, or that serves its floating IP. */
    router_id: string | null;
    admin_state_up: Flag;
    port_security_enabled: Flag;
    /** JSON of `PortSecurity['addressPairs']`. */
    address_pairs: string;
    /** JSON of `DhcpOption[]`. */
    dhcp_options: string;
    /** Why the host of the active binding could not wire the port. */
    wiring_fault: string | null;
    /** What the user asked for. A port reads `baremetal` while it is bound to a node, whatever this says. */
    vnic_type: VnicType;
    /** The bare-metal node that holds the port. */
    node_id: string | null;
    node_link: NodeLink;
    /** On the provisioning network: where iPXE is sent, and the MAC that DHCP answers. */
    boot_url: string | null;
    boot_mac: string | null;
  };
  port_addresses: { subnet_id: string; address: string; port_id: string; position: number };
  port_bindings: {
    port_id: string;
    host: string;
    active: Flag;
    /** A mechanism driver's kind, `other` on a node, `binding_failed`, or `unbound` once another binding was activated. */
    vif_type: string;
    vif_details: string;
    profile: string;
    segment_id: string | null;
    confined: Flag;
    failure: string | null;
  };
  segment_hosts: { segment_id: string; host: string };
  network_quotas: { project_id: string; resource: QuotaResource; hard_limit: number };
}

export const sql = tablesOf<NetworkTables>();
