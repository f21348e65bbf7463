import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { type Logger, messageOf } from '../../platform/index.ts';
import { type AdminCall, logInAsAdmin } from '../client/berth-client.ts';
import { ensure } from './ensure.ts';
import { DEMO_MEMBER, memberPasswordFile, samplesMarker } from './fleet.ts';
import { addSampleLeases } from './leases.ts';

const FLAVORS = '/compute/v2.1/flavors';
const VM_FLAVORS = [
  { name: 'demo', vcpus: 1, ram: 512, disk: 1 },
  { name: 'medium', vcpus: 8, ram: 32 * 1024, disk: 100 },
  // No simulated host has room for it, which shows how a refusal explains itself.
  { name: 'huge', vcpus: 48, ram: 512 * 1024, disk: 500 },
];
const MEMBER_QUOTA = { instances: 50, cores: 512, ram: 2048 * 1024 };

async function addImage(call: AdminCall): Promise<void> {
  const fields = { name: 'demo', disk_format: 'raw', container_format: 'bare', visibility: 'public' };
  const image = await ensure(call, '/image/v2/images', undefined, fields);
  // A blank disk is enough for a simulated host.
  if (image.status === 'queued') await call('PUT', `/image/v2/images/${image.id}/file`, new Uint8Array(4096));
}

async function addNetwork(call: AdminCall, withRack: boolean): Promise<void> {
  // Nodes reach no VXLAN network.
  const segment = withRack && { 'provider:network_type': 'flat', 'provider:physical_network': 'demo' };
  const fields = { name: 'demo', shared: true, ...segment };
  const network = await ensure(call, '/networking/v2.0/networks', 'network', fields);
  const subnet = { name: 'demo', network_id: network.id, ip_version: 4, cidr: '192.0.2.0/24' };
  await ensure(call, '/networking/v2.0/subnets', 'subnet', subnet);
}

/** Gives the member's password. */
async function addMember(call: AdminCall, dataDir: string): Promise<string> {
  const project = await ensure(call, '/identity/v3/projects', 'project', { name: DEMO_MEMBER });
  const password = readFileSync(memberPasswordFile(dataDir), 'utf8');
  const fields = { name: DEMO_MEMBER, password, default_project_id: project.id };
  const user = await ensure(call, '/identity/v3/users', 'user', fields);
  const role = await ensure(call, '/identity/v3/roles', 'role', { name: 'member' });
  await call('PUT', `/identity/v3/projects/${project.id}/users/${user.id}/roles/${role.id}`);
  await call('PUT', `/compute/v2.1/os-quota-sets/${project.id}`, { quota_set: MEMBER_QUOTA });
  return password;
}

async function createSamples(dataDir: string, withRack: boolean): Promise<void> {
  const call = await logInAsAdmin(dataDir);
  for (const flavor of VM_FLAVORS) await ensure(call, FLAVORS, 'flavor', flavor);
  await addNetwork(call, withRack);
  await addImage(call);
  if (withRack) await addSampleLeases(call, dataDir, await addMember(call, dataDir));
}

/** Makes things to try Berth with, once: those that the user deletes stay deleted. */
export async function addSamples(dataDir: string, withRack: boolean, log: Logger): Promise<void> {
  const marker = samplesMarker(dataDir);
  if (existsSync(marker)) return;
  try {
    await createSamples(dataDir, withRack);
    writeFileSync(marker, '');
  } catch (error) {
    log.warn({ reason: messageOf(error) }, 'Cannot add the demo samples');
  }
}
