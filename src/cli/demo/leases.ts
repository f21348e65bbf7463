import { HOUR_MS } from '../../platform/index.ts';
import { filterOf, wholeMachines } from '../../portable/index.ts';
import { type AdminCall, connectAs } from '../client/berth-client.ts';
import { classFlavor } from '../rack/flavors.ts';
import { ensure } from './ensure.ts';
import { DEMO_MEMBER, DEMO_NODES } from './fleet.ts';

const HOSTS = '/reservation/v1/os-hosts';
const WINDOWS = '/berth/v1/maintenance-windows';
const FLAVORS = '/compute/v2.1/flavors';

interface SampleLease {
  readonly name: string;
  readonly count: number;
  readonly where: readonly [property: string, value: string];
  readonly inHours: number;
  readonly duration: string;
}

const OF_MEMBER: readonly SampleLease[] = [
  { name: 'fine-tune', count: 2, where: ['gpu_model', 'A100'], inHours: 0, duration: '2d' },
  { name: 'evaluation', count: 1, where: ['gpu_model', 'H100'], inHours: 80, duration: '30h' },
];

const OF_ADMIN: readonly SampleLease[] = [
  { name: 'pretraining', count: 2, where: ['gpu_model', 'H100'], inHours: 0, duration: '3d' },
  { name: 'scaling-study', count: 4, where: ['gpu_model', 'A100'], inHours: 60, duration: '2d' },
  { name: 'systems-class', count: 4, where: ['rack', 'r2'], inHours: 96, duration: '36h' },
];

function hoursAhead(hours: number): string {
  return new Date((Math.ceil(Date.now() / HOUR_MS) + hours) * HOUR_MS).toISOString();
}

async function book(call: AdminCall, { name, count, where, inHours, duration }: SampleLease): Promise<void> {
  const start = inHours === 0 ? 'now' : hoursAhead(inHours);
  await ensure(call, '/reservation/v1/leases', undefined, {
    name,
    start_date: start,
    duration,
    reservations: [wholeMachines(count, filterOf([['==', ...where]]))],
  });
}

async function addNodeFlavor(call: AdminCall): Promise<void> {
  type Sizes = { properties: { cpus: number; memory_mb: number; local_gb: number } };
  const headers = { 'openstack-api-version': 'baremetal 1.5' };
  const { properties } = await call<Sizes>('GET', '/baremetal/v1/nodes/n1', undefined, headers);
  const { id, specs } = classFlavor('baremetal');
  const sizes = { vcpus: properties.cpus, ram: properties.memory_mb, disk: properties.local_gb };
  await ensure(call, FLAVORS, 'flavor', { id, name: 'baremetal', ...sizes });
  await call('POST', `${FLAVORS}/${id}/os-extra_specs`, { extra_specs: specs });
}

async function enrolNodes(call: AdminCall): Promise<void> {
  const { hosts } = await call<{ hosts: { hypervisor_hostname: string }[] }>('GET', HOSTS);
  const enrolled = new Set(hosts.map((host) => host.hypervisor_hostname));
  for (const [index, properties] of DEMO_NODES.entries()) {
    const name = `n${index + 1}`;
    if (!enrolled.has(name)) await call('POST', HOSTS, { name, ...properties });
  }
}

async function planMaintenance(call: AdminCall): Promise<void> {
  const { maintenance_windows: planned } = await call<{ maintenance_windows: unknown[] }>('GET', WINDOWS);
  const window = { machines: ['n11', 'n12'], start: hoursAhead(50), end: hoursAhead(74), reason: 'firmware' };
  if (planned.length === 0) await call('POST', WINDOWS, { maintenance_window: window });
}

/** Lets the demo's nodes be booked, and puts a few things on their calendar. Each step can be repeated. */
export async function addSampleLeases(call: AdminCall, dataDir: string, password: string): Promise<void> {
  await addNodeFlavor(call);
  await enrolNodes(call);
  await planMaintenance(call);
  const member = await connectAs(dataDir, DEMO_MEMBER, password);
  for (const lease of OF_MEMBER) await book(member, lease);
  for (const lease of OF_ADMIN) await book(call, lease);
}
