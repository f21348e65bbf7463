import { withQuery } from './http.ts';
import { type Live, useList } from './queries.ts';
import { type Named, type Session, useSession } from './session.ts';

export const NETWORKING = '/networking/v2.0';

interface Owned extends Named {
  readonly project_id: string;
}

export interface Network extends Owned {
  readonly status: string;
  readonly shared: boolean;
  readonly mtu: number;
  readonly 'router:external': boolean;
  readonly 'provider:network_type'?: string;
  readonly 'provider:physical_network'?: string | null;
  readonly 'provider:segmentation_id'?: number | null;
}

export interface Subnet extends Owned {
  readonly network_id: string;
  readonly cidr: string;
  readonly gateway_ip: string | null;
  readonly enable_dhcp: boolean;
}

export interface Port extends Owned {
  readonly status: string;
  readonly mac_address: string;
  readonly device_id: string;
  readonly device_owner: string;
  readonly fixed_ips: { readonly ip_address: string }[];
  readonly 'binding:host_id'?: string;
  readonly 'binding:vif_type'?: string;
}

export interface Router extends Owned {
  readonly status: string;
  readonly external_gateway_info: { readonly network_id: string } | null;
}

export interface Rule {
  readonly id: string;
  readonly direction: 'ingress' | 'egress';
  readonly ethertype: string;
  readonly protocol: string | null;
  readonly port_range_min: number | null;
  readonly port_range_max: number | null;
  readonly remote_ip_prefix: string | null;
  readonly remote_group_id: string | null;
}

export interface SecurityGroup extends Owned {
  readonly description: string;
  readonly security_group_rules: Rule[];
}

export interface FloatingIp {
  readonly id: string;
  readonly status: string;
  readonly floating_ip_address: string;
  readonly floating_network_id: string;
  readonly fixed_ip_address: string | null;
  readonly port_id: string | null;
}

export function networkingPath(collection: string, id: string): string {
  return `${NETWORKING}/${collection}/${encodeURIComponent(id)}`;
}

export function useNetworking<Item>(collection: string, filter: Record<string, string> = {}): Live<Item[]> {
  return useList(withQuery(`${NETWORKING}/${collection}`, filter), collection.replace('-', '_'));
}

/** An operator would otherwise get every project's. */
export function useOwn<Item>(collection: string): Live<Item[]> {
  return useNetworking(collection, { project_id: useSession().project.id });
}

export function takesServers(network: Network, { project }: Session): boolean {
  return network.shared || network.project_id === project.id;
}

export function labelOf({ name, id }: Named): string {
  return name || id;
}

export function labelIn(items: readonly Named[] | undefined, id: string): string {
  return items?.find((item) => item.id === id)?.name || id;
}
