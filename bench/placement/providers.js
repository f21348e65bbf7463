// Describes providers, and puts them into a service and takes them out again.
import { randomUUID } from 'node:crypto';
import { forEach } from '../tasks.js';

const CONSUMERS_PER_POST = 50;
const RUN = randomUUID().slice(0, 8).toUpperCase();
export const OWNER = { project_id: randomUUID(), user_id: randomUUID(), consumer_type: 'INSTANCE' };

/** A name for a class or trait that no other run uses. */
export const customName = (name) => `CUSTOM_BENCH_${RUN}_${name}`;

/** `details` may hold `parent`, `inventories`, `traits`, `aggregates`, and `used`: one consumer's resources. */
export function provider(name, details) {
  const bare = { inventories: {}, traits: [], aggregates: [] };
  return { name: `bench-${RUN}-${name}`, uuid: randomUUID(), ...bare, ...details };
}

export function claimBody(uuid, resources) {
  return { ...OWNER, consumer_generation: null, allocations: { [uuid]: { resources } } };
}

/** The amount in a candidate, or in a consumer's allocations. */
export const granted = ({ allocations }, uuid, resourceClass) => allocations[uuid]?.resources[resourceClass];

const depthOf = (node) => (node.parent ? 1 + depthOf(node.parent) : 0);

function levels(providers) {
  const byDepth = [];
  for (const node of providers) {
    const depth = depthOf(node);
    byDepth[depth] ??= [];
    byDepth[depth].push(node);
  }
  return byDepth;
}

function customPaths(providers) {
  const paths = new Set();
  for (const node of providers) {
    for (const name of node.traits) paths.add(`/traits/${name}`);
    for (const name of Object.keys(node.inventories)) paths.add(`/resource_classes/${name}`);
  }
  return [...paths].filter((path) => path.includes('/CUSTOM_'));
}

async function createProvider(client, node) {
  const body = { name: node.name, uuid: node.uuid, parent_provider_uuid: node.parent?.uuid };
  let { generation } = await client.json('POST', '/resource_providers', body);
  for (const part of ['inventories', 'traits', 'aggregates']) {
    if (Object.keys(node[part]).length === 0) continue;
    const update = { [part]: node[part], resource_provider_generation: generation };
    const updated = await client.json('PUT', `/resource_providers/${node.uuid}/${part}`, update);
    generation = updated.resource_provider_generation;
  }
}

export async function load(client, providers, clients) {
  for (const path of customPaths(providers)) await client.json('PUT', path);

  const aggregates = new Set();
  for (const level of levels(providers)) {
    const rest = [];
    for (const node of level) {
      // Creating an aggregate from several clients at once can conflict, so first members go alone.
      if (node.aggregates.every((uuid) => aggregates.has(uuid))) rest.push(node);
      else await createProvider(client, node);
      for (const uuid of node.aggregates) aggregates.add(uuid);
    }
    await forEach(rest, (node) => createProvider(client, node), clients);
  }

  const inUse = providers.filter((node) => node.used);
  for (let first = 0; first < inUse.length; first += CONSUMERS_PER_POST) {
    const batch = inUse.slice(first, first + CONSUMERS_PER_POST);
    const consumers = batch.map((node) => [randomUUID(), claimBody(node.uuid, node.used)]);
    await client.json('POST', '/allocations', Object.fromEntries(consumers));
  }
}

async function deleteProvider(client, { uuid }) {
  const path = `/resource_providers/${uuid}`;
  const { status } = await client.send('DELETE', path);
  if (status === 204 || status === 404) return;
  const { allocations } = await client.json('GET', `${path}/allocations`);
  for (const consumer of Object.keys(allocations)) await client.json('DELETE', `/allocations/${consumer}`);
  await client.json('DELETE', path);
}

export async function unload(client, providers) {
  for (const level of levels(providers).reverse()) {
    await forEach(level, (node) => deleteProvider(client, node));
  }
  for (const path of customPaths(providers)) await client.send('DELETE', path);
}
