import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import path from 'node:path';
import { onTestFinished } from 'vitest';
import { parse, stringify } from 'yaml';
import { Client } from '../support/client.js';
import { startCloud } from '../support/cloud.js';
import { callBerth } from '../support/in-process.js';
import { storageForTest } from '../support/storage.js';

export const LATEST = { 'openstack-api-version': 'placement 1.39' };

export const uuidOf = (number) => `00000000-0000-4000-8000-${String(number).padStart(12, '0')}`;

// The child's UUID sorts before its parent's, and it is made first.
export const [GPU, HOST, POOL, RACK, SERVER, MIGRATION] = [1, 2, 3, 4, 5, 6].map(uuidOf);

export async function change(placement, provider, part, value) {
  const { generation } = await placement.ok('GET', `/resource_providers/${provider}`);
  const body = { resource_provider_generation: generation, [part]: value };
  await placement.ok('PUT', `/resource_providers/${provider}/${part}`, body);
}

/** Without a type, it writes at a microversion that has none. */
export async function allocate(placement, consumer, resources, type) {
  const { consumer_generation = null } = await placement.ok('GET', `/allocations/${consumer}`);
  const allocations = Object.fromEntries(
    Object.entries(resources).map(([id, held]) => [id, { resources: held }]),
  );
  const body = { allocations, consumer_generation, project_id: 'lab', user_id: 'ada', consumer_type: type };
  const version = type ? LATEST : { 'openstack-api-version': 'placement 1.28' };
  await placement.ok('PUT', `/allocations/${consumer}`, body, version);
}

async function populate(placement) {
  for (const name of ['CUSTOM_GPU', 'CUSTOM_IDLE']) await placement.ok('PUT', `/resource_classes/${name}`);
  for (const name of ['CUSTOM_FAST', 'CUSTOM_UNUSED']) await placement.ok('PUT', `/traits/${name}`);
  const names = { [GPU]: 'gpu', [HOST]: 'hôte "1"', [POOL]: 'pool' };
  for (const [uuid, name] of Object.entries(names))
    await placement.ok('POST', '/resource_providers', { uuid, name });
  await placement.ok('PUT', `/resource_providers/${GPU}`, { name: 'gpu', parent_provider_uuid: HOST });
  await change(placement, HOST, 'inventories', { VCPU: { total: 8, allocation_ratio: 1.1 } });
  await change(placement, GPU, 'inventories', { CUSTOM_GPU: { total: 2 } });
  await change(placement, POOL, 'inventories', {
    DISK_GB: { total: 100, reserved: 10, min_unit: 5, step_size: 5 },
  });
  await change(placement, HOST, 'traits', ['HW_CPU_X86_AVX2', 'CUSTOM_FAST']);
  await change(placement, POOL, 'traits', ['MISC_SHARES_VIA_AGGREGATE']);
  for (const provider of [HOST, POOL]) await change(placement, provider, 'aggregates', [RACK]);
  await allocate(placement, SERVER, { [HOST]: { VCPU: 1 } }, 'INSTANCE');
  await allocate(placement, SERVER, { [HOST]: { VCPU: 5 }, [GPU]: { CUSTOM_GPU: 1 } }, 'INSTANCE');
  await allocate(placement, MIGRATION, { [HOST]: { VCPU: 2 }, [POOL]: { DISK_GB: 20 } });
}

/** A second Berth, with a small cloud in its Placement. `entry` is its cloud in `clouds.yaml`. */
export async function startSource() {
  const cloud = await startCloud({ hosts: 0 });
  const placement = cloud.admin.placement.with(LATEST);
  await populate(placement);
  const entry = parse(readFileSync(path.join(cloud.dataDir, 'clouds.yaml'), 'utf8')).clouds.berth;
  return { ...cloud, placement, entry };
}

export async function listen(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return server.address().port;
}

/** Passes GETs on to the source's Placement. `meddle(path, reply)` may change the reply, or give status 0 to hang up. */
export function relayTo(source, meddle = () => undefined) {
  return async (request, response) => {
    const { 'x-auth-token': token, 'openstack-api-version': version } = request.headers;
    const headers = { 'x-auth-token': token, ...(version && { 'openstack-api-version': version }) };
    const reply = await new Client(`${source.origin}/placement`, headers).get(request.url);
    await meddle(request.url, reply, headers);
    if (reply.status === 0) request.socket.destroy();
    else response.writeHead(reply.status).end(JSON.stringify(reply.body));
  };
}

/** The source's cloud, with its Placement behind a relay. */
export async function meddledEntry(source, meddle) {
  const port = await listen(createServer(relayTo(source, meddle)));
  return { ...source.entry, placement_endpoint_override: `http://127.0.0.1:${port}` };
}

/** The environment in which `berth` finds this entry as the cloud `old`, and no file of whoever runs the tests. */
export function environmentWith(dir, entry) {
  const [clouds, secure] = ['old-clouds.yaml', 'old-secure.yaml'].map((name) => path.join(dir, name));
  writeFileSync(clouds, stringify({ clouds: { old: entry } }));
  writeFileSync(secure, '');
  return { OS_CLIENT_CONFIG_FILE: clouds, OS_CLIENT_SECURE_FILE: secure };
}

/** `run` is `callBerth`, or `runBerth` for a process of its own. */
export function importBy(run, { dataDir, database }, entry, ...flags) {
  const args = ['import', 'placement', '--from-cloud', 'old', '--data-dir', dataDir, ...flags];
  return run(args, { ...environmentWith(dataDir, entry), BERTH_DATABASE: database ?? '' });
}

export const importInto = (...args) => importBy(callBerth, ...args);

export async function importAfresh(entry, run = callBerth) {
  const target = await storageForTest();
  return { target, ...(await importBy(run, target, entry)) };
}
