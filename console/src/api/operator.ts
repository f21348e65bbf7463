import { keepPreviousData } from '@tanstack/react-query';
import type { ProvisionState } from '../../../src/portable/index.ts';
import { get, withQuery } from './http.ts';
import { type Live, useItem, useList, useLive } from './queries.ts';
import { useSession } from './session.ts';

export interface Use {
  readonly capacity: number;
  readonly used: number;
}

export interface ProviderTree {
  readonly uuid: string;
  readonly name: string;
  readonly reservable: boolean;
  readonly over_capacity: boolean;
  readonly traits: string[];
  readonly resources: Readonly<Record<string, Use>>;
  readonly children: ProviderTree[];
}

export interface Capacity {
  readonly totals: Readonly<Record<string, Use>>;
  readonly trees_over_capacity: number;
  readonly count: number;
  readonly trees: ProviderTree[];
}

export interface Device {
  readonly host: string;
  readonly address: string;
  readonly vendor_id: string;
  readonly product_id: string;
  readonly one_time_use: boolean;
  readonly missing: boolean;
  readonly state: string;
  readonly holder: { readonly server_id: string | null; readonly consumer_uuid: string } | null;
  readonly needs_cleaning: boolean;
  readonly cleaning_failure: string | null;
}

export interface BareNode {
  readonly uuid: string;
  readonly name: string | null;
  readonly driver: string;
  readonly resource_class: string | null;
  readonly power_state: string | null;
  readonly target_power_state: string | null;
  readonly provision_state: ProvisionState;
  readonly maintenance: boolean;
  readonly maintenance_reason: string | null;
  readonly last_error: string | null;
  readonly instance_uuid: string | null;
  readonly allocation_uuid: string | null;
}

const NODE_FIELDS: (keyof BareNode)[] = [
  'uuid',
  'name',
  'driver',
  'resource_class',
  'power_state',
  'target_power_state',
  'provision_state',
  'maintenance',
  'maintenance_reason',
  'last_error',
  'instance_uuid',
  'allocation_uuid',
];

export interface Operation {
  readonly id: string;
  readonly kind: string;
  readonly subject: string;
  readonly status: string;
  readonly step: string;
  readonly attempts: number;
  readonly error: string | null;
  readonly created_at: string;
}

export const MOST_OPERATIONS_LISTED = 500;

export function useCapacity(query: Parameters<typeof withQuery>[1]): Live<Capacity> {
  const url = withQuery('/berth/v1/placement/capacity', query);
  const enabled = useSession().services.includes('placement');
  return useLive([url], () => get<Capacity>(url), { enabled, placeholderData: keepPreviousData });
}

export function useDevices(): Live<Device[]> {
  const enabled = useSession().services.includes('compute');
  return useItem<Device[]>('/berth/v1/devices', 'devices', { enabled });
}

export function useNodes(): Live<BareNode[]> {
  const enabled = useSession().services.includes('baremetal');
  return useList<BareNode>(`/baremetal/v1/nodes?fields=${NODE_FIELDS}`, 'nodes', { enabled });
}

export function nodeName({ name, uuid }: BareNode): string {
  return name ?? uuid;
}

/** An allocation is a node's instance too. */
export function serverOn(node: BareNode): string | null {
  return node.allocation_uuid === null ? node.instance_uuid : null;
}

export function needsAttention({ maintenance, provision_state: state }: BareNode): boolean {
  return maintenance || state === 'error' || state.endsWith('failed');
}

export function useOperations(status: string): Live<Operation[]> {
  return useItem(withQuery('/berth/v1/operations', { status, limit: MOST_OPERATIONS_LISTED }), 'operations');
}
