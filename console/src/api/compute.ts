import { keepPreviousData } from '@tanstack/react-query';
import type { TaskState, VmState } from '../../../src/portable/index.ts';
import { call, path, withQuery } from './http.ts';
import { type Live, useItem, useList } from './queries.ts';
import type { Named } from './session.ts';

export const MOST_SERVERS_LISTED = 500;

export interface Size {
  readonly vcpus: number;
  readonly ram: number;
  readonly disk: number;
  readonly extra_specs?: Readonly<Record<string, string>>;
}

export interface Flavor extends Named, Size {}

export interface Server extends Named {
  readonly status: string;
  readonly tenant_id: string;
  readonly created: string;
  readonly locked: boolean;
  readonly key_name: string | null;
  readonly image: { readonly id: string };
  readonly flavor: Size & { readonly original_name: string };
  readonly addresses: Readonly<Record<string, { readonly addr: string }[]>>;
  readonly security_groups?: { readonly name: string }[];
  readonly fault?: { readonly message: string; readonly details?: string };
  readonly 'OS-EXT-STS:vm_state': VmState;
  readonly 'OS-EXT-STS:task_state': TaskState | null;
  readonly 'OS-EXT-SRV-ATTR:host'?: string | null;
}

export interface KeyPair {
  readonly name: string;
  readonly fingerprint: string;
  readonly public_key: string;
}

export interface Host {
  readonly hypervisor_hostname: string;
  readonly hypervisor_type: string;
  readonly state: 'up' | 'down';
  readonly status: 'enabled' | 'disabled';
  readonly service: { readonly id: string; readonly host: string; readonly disabled_reason: string | null };
  readonly running_vms: number;
}

export function serverPath(id: string): string {
  return path`/compute/v2.1/servers/${id}`;
}

export function act(server: Named, action: object): Promise<unknown> {
  return call('POST', `${serverPath(server.id)}/action`, action);
}

export function isBareMetal({ extra_specs: specs }: Size): boolean {
  return specs?.['resources:VCPU'] === '0';
}

export function addressesOf({ addresses }: Server): string[] {
  return Object.values(addresses).flatMap((each) => each.map(({ addr }) => addr));
}

/** The newest of those whose name has the text in it. */
export function useServers(text = '', ofAllProjects = false): Live<Server[]> {
  const url = withQuery('/compute/v2.1/servers/detail', {
    name: text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'),
    all_tenants: ofAllProjects || undefined,
    limit: MOST_SERVERS_LISTED,
  });
  return useItem<Server[]>(url, 'servers', { placeholderData: keepPreviousData });
}

export function useFlavors(): Live<Flavor[]> {
  return useList('/compute/v2.1/flavors/detail?sort_key=memory_mb', 'flavors', { refetchInterval: false });
}

export function useKeyPairs(): Live<{ keypair: KeyPair }[]> {
  return useList('/compute/v2.1/os-keypairs', 'keypairs');
}

/** Nodes are among the hypervisors too. */
export function useHypervisors(enabled = true): Live<Host[]> {
  return useList<Host>('/compute/v2.1/os-hypervisors/detail', 'hypervisors', { enabled });
}

export function isVmHost({ hypervisor_type: type }: Host): boolean {
  return type !== 'ironic';
}
