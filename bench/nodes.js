// Deploys one simulated node, and then all of them at once, through the compute API. Each hardware action takes the
// same time, so the ratio shows what the control plane adds.
// Usage: node bench/nodes.js [--nodes 1000] [--delay-ms 5000] [--database EMPTY_URL]
import { setTimeout as delay } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { Client } from './client.js';
import { uploadBlankImage } from './image.js';
import { withDataDir, withServer } from './serve.js';
import { describeMachine, reportMedian } from './targets.js';
import { check, forEach, range } from './tasks.js';

const CLIENTS = 50;
const POLL_MS = 200;
const TARGET = { unit: 'times', digits: 2, under: 2 };
const SPECS = {
  'resources:CUSTOM_BAREMETAL': '1',
  'resources:VCPU': '0',
  'resources:MEMORY_MB': '0',
  'resources:DISK_GB': '0',
};

function readOptions() {
  const text = (fallback) => ({ type: 'string', default: fallback });
  const { values } = parseArgs({
    options: { nodes: text('1000'), 'delay-ms': text('5000'), database: text('') },
  });
  const [nodes, delayMs] = [Number(values.nodes), Number(values['delay-ms'])];
  check(Number.isInteger(nodes) && nodes > 0, '--nodes must be a positive integer');
  return { nodes, delayMs, database: values.database };
}

/** Gives the body of a request for one server. */
async function prepare(admin) {
  const { flavor } = await admin.json('POST', '/compute/v2.1/flavors', {
    flavor: { name: 'metal', vcpus: 1, ram: 1, disk: 1 },
  });
  await admin.json('POST', `/compute/v2.1/flavors/${flavor.id}/os-extra_specs`, { extra_specs: SPECS });
  const imageId = await uploadBlankImage(admin);

  const flat = { 'provider:network_type': 'flat', 'provider:physical_network': 'physnet1' };
  const { network } = await admin.json('POST', '/networking/v2.0/networks', { network: flat });
  await admin.json('POST', '/networking/v2.0/subnets', {
    subnet: { network_id: network.id, cidr: '10.0.0.0/8', ip_version: 4 },
  });
  await admin.json('PUT', `/networking/v2.0/quotas/${network.project_id}`, { quota: { port: -1 } });
  await admin.json('PUT', `/compute/v2.1/os-quota-sets/${network.project_id}`, {
    quota_set: { instances: -1, cores: -1, ram: -1 },
  });
  return {
    server: { name: 'metal', flavorRef: flavor.id, imageRef: imageId, networks: [{ uuid: network.id }] },
  };
}

/** From the first request until no server is building. Each server has a request of its own. */
async function secondsToDeploy(admin, request, count) {
  const anyWith = async (status) =>
    (await admin.json('GET', `/compute/v2.1/servers?status=${status}&limit=1`)).servers.length > 0;
  const began = performance.now();
  await forEach(range(count), () => admin.json('POST', '/compute/v2.1/servers', request), CLIENTS);
  while (await anyWith('BUILD')) await delay(POLL_MS);
  const seconds = (performance.now() - began) / 1000;
  check(!(await anyWith('ERROR')), 'A server is in ERROR');
  return seconds;
}

const { nodes, delayMs, database } = readOptions();
const options = [
  '--auth',
  'noauth',
  '--log-level',
  'error',
  '--simulate',
  `nodes=${nodes + 1},delay-ms=${delayMs}`,
];
if (database) options.push('--database', database);
console.log(describeMachine());
await withDataDir((dataDir) => {
  return withServer(dataDir, options, async ({ origin }) => {
    const admin = new Client(origin, { token: 'admin', timeout: 120 });
    const request = await prepare(admin);
    const one = await secondsToDeploy(admin, request, 1);
    console.log(`One node: ${one.toFixed(1)} s`);
    const all = await secondsToDeploy(admin, request, nodes);
    console.log(`${nodes} nodes: ${all.toFixed(1)} s`);
    const idle = await admin.json('GET', '/placement/allocation_candidates?resources=CUSTOM_BAREMETAL:1');
    check(idle.allocation_requests.length === 0, 'A node was left without a server');
    reportMedian('All against one', [all / one], TARGET);
    admin.close();
  });
});
