import { randomUUID } from 'node:crypto';
import { check, range } from '../tasks.js';

const HOUR_MS = 3_600_000;

async function countStatus(status, requests) {
  return (await Promise.all(requests)).filter((reply) => reply.status === status).length;
}

/** 200 claims at once, spread over the replicas, on 50 units. */
export async function rivalClaims(replicas) {
  const { client } = replicas[0];
  const { uuid } = await client.ok('POST', '/placement/resource_providers', { name: randomUUID() });
  const inventory = { resource_provider_generation: 0, inventories: { VGPU: { total: 50 } } };
  await client.ok('PUT', `/placement/resource_providers/${uuid}/inventories`, inventory);
  const owner = { project_id: 'p', user_id: 'u', consumer_generation: null, consumer_type: 'INSTANCE' };
  const claim = { ...owner, allocations: { [uuid]: { resources: { VGPU: 1 } } } };
  const claims = range(200).map((index) =>
    replicas[index % replicas.length].client.put(`/placement/allocations/${randomUUID()}`, claim),
  );
  const won = await countStatus(204, claims);
  check(won === 50, `${won} of 200 claimants won, and not 50`);
}

/** 60 leases at once, each for two of the ten reservable nodes, on a day of their own. */
export async function rivalLeases(replicas, day) {
  const date = (hours) => new Date(Date.now() + (24 * day + hours) * HOUR_MS).toISOString();
  const [start_date, end_date] = [1, 3].map((hours) => date(hours).slice(0, 16).replace('T', ' '));
  const unfiltered = { hypervisor_properties: '', resource_properties: '' };
  const reservations = [{ resource_type: 'physical:host', min: 2, max: 2, ...unfiltered }];
  const leases = range(60).map((index) => {
    const lease = { name: `rival-${day}-${index}`, start_date, end_date, reservations };
    return replicas[index % replicas.length].client.post('/reservation/v1/leases', lease);
  });
  const won = await countStatus(201, leases);
  check(won === 5, `${won} of 60 leases were admitted, and not 5`);
}
