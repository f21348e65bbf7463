import type { Selectable } from 'kysely';
import {
  bootModeOf,
  GPU_VENDORS,
  hasFailedTeardown,
  isBusy,
  labelOf,
  type Node,
  whyNotReady,
} from '../../baremetal/index.ts';
import type { Host, Liveness } from '../../fleet/index.ts';
import type { MachineTable } from '../schema.ts';

export type MachineRow = Selectable<MachineTable>;
export type Properties = ReadonlyMap<string, string | number>;

/** What a host or a node says of itself. */
export interface Facts {
  readonly name: string;
  readonly properties: Properties;
  /** Why it takes no lease, as it would follow its name. */
  readonly fault: string | undefined;
  /** Whether a node could be handed over now. For a host, only the ledger knows. */
  readonly isReady: boolean;
}

/** A VM host or a bare-metal node that is given out by leases. A change makes a new one. */
export interface Machine extends Facts {
  readonly id: string;
  readonly kind: MachineRow['kind'];
  readonly row: MachineRow;
}

/** Every machine's own to say. */
export const BUILT_IN_PROPERTIES = [
  'hypervisor_hostname',
  'hypervisor_type',
  'hypervisor_version',
  'service_name',
  'vcpus',
  'memory_mb',
  'local_gb',
  'cpu_arch',
  'cpu_info',
  'resource_class',
] as const;

/** The other fields of a host in Blazar's API, beside which the properties stand. */
export const RECORD_FIELDS = ['id', 'name', 'reservable', 'status', 'trust_id', 'created_at', 'updated_at'];

/** A node in one of these is out of the operator's hands, and comes back by itself or with its tenant's end. */
const IN_SERVICE: ReadonlySet<Node['provision_state']> = new Set([
  'available',
  'deploying',
  'wait call-back',
  'deploy failed',
  'active',
  'deleting',
  'rescuing',
  'rescue',
  'unrescuing',
]);

export const FAILED_TEARDOWN = 'could not be torn down';

function scalarsOf(fields: Readonly<Record<string, unknown>>): Properties {
  const properties = new Map<string, string | number>();
  for (const [name, value] of Object.entries(fields)) {
    if (RECORD_FIELDS.includes(name)) continue;
    if (typeof value === 'string' || typeof value === 'number') properties.set(name, value);
    else if (typeof value === 'boolean') properties.set(name, String(value));
  }
  return properties;
}

function nodeFault(node: Node): string | undefined {
  const state = node.provision_state;
  if (node.maintenance) return node.fault === null ? 'is in maintenance' : `has had a ${node.fault}`;
  if (hasFailedTeardown(node)) return FAILED_TEARDOWN;
  if (node.retired) return 'is retired';
  if (node.resource_class === null) return 'has no resource class';
  if (node.power_state === null) return 'has an unknown power state';
  const isCleaning =
    (state === 'cleaning' || state === 'clean wait') && node.target_provision_state === 'available';
  return isCleaning || IN_SERVICE.has(state) ? undefined : `is in the state ${state}`;
}

export function isNodeReady(node: Node): boolean {
  return whyNotReady(node) === undefined && !isBusy(node) && node.lessee === null;
}

export function factsOfNode(node: Node): Facts {
  const { cpus, memory_mb, local_gb, capabilities: _capabilities, ...others } = node.properties;
  const name = labelOf(node);
  const properties = scalarsOf({
    ...others,
    boot_mode: bootModeOf({ ...node, instance_info: {} }),
    hypervisor_hostname: name,
    hypervisor_type: 'ironic',
    hypervisor_version: 1,
    service_name: name,
    vcpus: Number(cpus) || 0,
    memory_mb: Number(memory_mb) || 0,
    local_gb: Number(local_gb) || 0,
    cpu_info: '',
    resource_class: node.resource_class,
  });
  return { name, properties, fault: nodeFault(node), isReady: isNodeReady(node) };
}

function hostFault(host: Host, liveness: Liveness): string | undefined {
  if (liveness === 'down') return 'is down';
  return host.disabled ? 'is disabled' : undefined;
}

export function factsOfHost(host: Host, liveness: Liveness): Facts {
  const { name, report } = host;
  const gpus = (report.devices ?? []).filter(({ vendorId }) => GPU_VENDORS.includes(vendorId));
  const gpuIds = new Set(gpus.map(({ vendorId, productId }) => `${vendorId}:${productId}`));
  const properties = scalarsOf({
    ...(gpus.length > 0 && { gpu_count: gpus.length, gpu_pci_id: [...gpuIds].sort().join() }),
    hypervisor_hostname: name,
    hypervisor_type: report.hypervisor.type,
    hypervisor_version: report.hypervisor.version,
    service_name: name,
    vcpus: report.vcpus,
    memory_mb: report.memoryMb,
    local_gb: report.diskGb,
    cpu_arch: report.cpu.architecture,
    cpu_info: JSON.stringify({ arch: report.cpu.architecture, model: report.cpu.model }),
  });
  return { name, properties, fault: hostFault(host, liveness), isReady: true };
}

export function ownPropertiesOf(row: MachineRow): Record<string, string> {
  return JSON.parse(row.properties);
}

/** What the operator has set comes before what an inspection or an import found. */
export function machineOf(row: MachineRow, { name, properties, fault, isReady }: Facts): Machine {
  const merged = new Map([...properties, ...Object.entries(ownPropertiesOf(row))]);
  return { id: row.id, kind: row.kind, row, name, properties: merged, fault, isReady };
}

export function nodeClassOf({ kind, properties }: Machine): string | undefined {
  return kind === 'node' ? properties.get('resource_class')?.toString() : undefined;
}
