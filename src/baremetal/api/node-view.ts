import { INTERFACE_KINDS, type InterfaceKind } from '../nodes/hardware-types.ts';
import type { Node } from '../nodes/node.ts';
import { isBusy } from '../nodes/nodes.ts';
import type { ProvisionState } from '../provision/states.ts';
import { CONDUCTOR } from './conductor.ts';
import {
  type Getters,
  plainFields,
  type Request,
  type Resource,
  STAMPED_FIELDS,
  sameColumns,
} from './resource.ts';
import type { Since, Version } from './versions.ts';
import { linksTo, timeOf } from './wire.ts';

const CLEAN_STATES: readonly ProvisionState[] = ['cleaning', 'clean wait', 'clean failed'];
const DEPLOY_STATES: readonly ProvisionState[] = ['deploying', 'wait call-back', 'deploy failed'];

/** The other interfaces came to drivers with 1.30, and to nodes with 1.31. */
export const INTERFACES_SINCE: Since = { network: '1.20', storage: '1.33', rescue: '1.38', bios: '1.40' };

/** One entry for each of the fields `boot_interface`, `power_interface` and so on. */
export function byInterface<Value>(
  make: (kind: InterfaceKind) => Value,
): Record<`${InterfaceKind}_interface`, Value> {
  return Object.fromEntries(INTERFACE_KINDS.map((kind) => [`${kind}_interface`, make(kind)])) as never;
}

function stateIn({ version }: Request, state: ProvisionState | null): ProvisionState | null {
  if (state === 'available' && !version.atLeast('1.2')) return null;
  return state === 'inspect wait' && !version.atLeast('1.39') ? 'inspecting' : state;
}

function stepIn(states: readonly ProvisionState[]): (node: Node) => object {
  return (node) => (states.includes(node.provision_state) && node.step) || {};
}

function partLinks(...parts: string[]): Getters<Node> {
  const entries = parts.map((part) => [
    part,
    (node: Node, request: Request) => linksTo(request, `nodes/${node.id}/${part}`),
  ]);
  return Object.fromEntries(entries);
}

export const STATE_FIELDS: Getters<Node> = {
  ...plainFields<Node>('console_enabled', 'last_error', 'power_state', 'target_power_state'),
  provision_state: (node, request) => stateIn(request, node.provision_state),
  target_provision_state: (node) => node.target_provision_state,
  provision_updated_at: (node) => timeOf(node.provision_updated_at),
  raid_config: () => ({}),
  target_raid_config: (node) => node.target_raid_config,
};

export const NODE: Resource<Node> = {
  collection: 'nodes',
  fields: {
    ...STAMPED_FIELDS,
    ...STATE_FIELDS,
    ...plainFields<Node>(
      'name',
      'description',
      'driver',
      'driver_info',
      'properties',
      'resource_class',
      'traits',
    ),
    ...plainFields<Node>(
      'conductor_group',
      'owner',
      'lessee',
      'instance_uuid',
      'instance_info',
      'automated_clean',
    ),
    ...plainFields<Node>('maintenance', 'maintenance_reason', 'fault'),
    ...plainFields<Node>('protected', 'protected_reason', 'retired', 'retired_reason'),
    ...byInterface((kind) => (node: Node) => node.interfaces[kind]),
    chassis_uuid: (node) => node.chassis_id,
    allocation_uuid: (node) => node.allocation_id,
    conductor: () => CONDUCTOR,
    reservation: (node) => (isBusy(node) ? CONDUCTOR : null),
    clean_step: stepIn(CLEAN_STATES),
    deploy_step: stepIn(DEPLOY_STATES),
    driver_internal_info: () => ({}),
    network_data: () => ({}),
    inspection_started_at: (node) => timeOf(node.inspection_started_at),
    inspection_finished_at: (node) => timeOf(node.inspection_finished_at),
    ...partLinks('ports', 'portgroups', 'states', 'volume'),
  },
  since: {
    ...byInterface<Version>((kind) => INTERFACES_SINCE[kind] ?? '1.31'),
    driver_internal_info: '1.3',
    name: '1.5',
    inspection_started_at: '1.6',
    inspection_finished_at: '1.6',
    clean_step: '1.7',
    raid_config: '1.12',
    target_raid_config: '1.12',
    states: '1.14',
    resource_class: '1.21',
    portgroups: '1.24',
    volume: '1.32',
    traits: '1.37',
    fault: '1.42',
    deploy_step: '1.44',
    conductor_group: '1.46',
    automated_clean: '1.47',
    protected: '1.48',
    protected_reason: '1.48',
    conductor: '1.49',
    owner: '1.50',
    description: '1.51',
    allocation_uuid: '1.52',
    retired: '1.61',
    retired_reason: '1.61',
    lessee: '1.65',
    network_data: '1.66',
  },
  summary: ['uuid', 'name', 'instance_uuid', 'maintenance', 'power_state', 'provision_state'],
  sortColumns: {
    ...sameColumns('name', 'description', 'driver', 'resource_class', 'conductor_group', 'owner', 'lessee'),
    ...sameColumns('instance_uuid', 'power_state', 'target_power_state', 'console_enabled', 'last_error'),
    ...sameColumns('provision_state', 'target_provision_state', 'provision_updated_at', 'automated_clean'),
    ...sameColumns('maintenance', 'maintenance_reason', 'fault', 'protected', 'retired'),
    ...sameColumns('inspection_started_at', 'inspection_finished_at'),
    chassis_uuid: 'chassis_id',
    allocation_uuid: 'allocation_id',
  },
  masked: ['driver_info', 'instance_info', 'clean_step', 'deploy_step'],
  withheld: { driver: null, driver_info: {}, ...byInterface(() => null) },
};
