import { randomUUID } from 'node:crypto';
import { check, forEach, latencies, MAX_REQUESTS, range, repeat } from '../tasks.js';
import { claimBody, customName, granted, provider } from './providers.js';

const CLAIM_CLIENTS = 16;
const RACE_CLAIMANTS = 200;
const RACE_TRIES = 5;

async function claim(client, host, resources) {
  const consumer = randomUUID();
  const request = claimBody(host.uuid, resources);
  const { status, ms, body } = await client.send('PUT', `/allocations/${consumer}`, request);
  check(status === 204 || status === 409, `a claim got ${status} ${body.subarray(0, 200)}`);
  return { consumer, host, ms, won: status === 204, retryable: body.includes('placement.concurrent_update') };
}

/** Every accepted claim must be readable, and the providers must hold nothing else. */
async function verifyClaims(client, providers, winners, resources) {
  await forEach(winners, async ({ consumer, host }) => {
    const stored = await client.json('GET', `/allocations/${consumer}`);
    for (const [name, amount] of Object.entries(resources)) {
      check(granted(stored, host.uuid, name) === amount, 'an accepted claim is not readable');
    }
  });
  await forEach(providers, async (host) => {
    const { usages } = await client.json('GET', `/resource_providers/${host.uuid}/usages`);
    const count = winners.filter((winner) => winner.host === host).length;
    for (const [name, amount] of Object.entries(resources)) {
      check(usages[name] === amount * count, 'usage differs from the accepted claims');
    }
  });
}

export function claims() {
  const resources = { VCPU: 2, MEMORY_MB: 2048, DISK_GB: 20 };
  const inventories = {};
  for (const [name, amount] of Object.entries(resources))
    inventories[name] = { total: amount * MAX_REQUESTS };
  const providers = range(50).map((i) => provider(`claims-${i}`, { inventories }));
  const scattered = (i) => providers[(Math.imul(i * i + i + 1, 2654435761) >>> 8) % providers.length];

  async function run(client, { seconds }) {
    const attempts = [];
    const rate = await repeat({ count: MAX_REQUESTS, clients: CLAIM_CLIENTS, seconds }, async (i) => {
      attempts.push(await claim(client, scattered(i), resources));
    });
    const winners = attempts.filter((attempt) => attempt.won);
    check(winners.length > 0, 'no claim was accepted');
    await verifyClaims(client, providers, winners, resources);
    const conflicts = attempts.length - winners.length;
    return {
      ...latencies(attempts.map((attempt) => attempt.ms)),
      perSecond: (rate * winners.length) / attempts.length,
      conflicts,
      note: `${winners.length} accepted, ${conflicts} conflicts`,
    };
  }
  return { providers, cases: [{ name: `${CLAIM_CLIENTS} clients, ${providers.length} hosts`, run }] };
}

export function race() {
  const unit = customName('NODE');
  const providers = range(50).map((i) => provider(`race-${i}`, { inventories: { [unit]: { total: 1 } } }));

  async function run(client) {
    const attempts = [];
    const perSecond = await repeat({ count: RACE_CLAIMANTS, clients: RACE_CLAIMANTS }, async (i) => {
      // Neighbours compete for one provider, so that their requests really overlap.
      const host = providers[Math.floor((i * providers.length) / RACE_CLAIMANTS)];
      for (let tries = 0; tries < RACE_TRIES; tries++) {
        const attempt = await claim(client, host, { [unit]: 1 });
        attempts.push(attempt);
        if (!attempt.retryable) break;
      }
    });
    const winners = attempts.filter((attempt) => attempt.won);
    const taken = new Set(winners.map((winner) => winner.host)).size;
    const oneEach = winners.length === providers.length && taken === providers.length;
    check(oneEach, `${winners.length} winners on ${taken} providers`);
    await verifyClaims(client, providers, winners, { [unit]: 1 });
    return {
      ...latencies(attempts.map((attempt) => attempt.ms)),
      perSecond,
      count: winners.length,
      note: `${winners.length} winners`,
    };
  }
  return { providers, cases: [{ name: `${RACE_CLAIMANTS} claimants, ${providers.length} units`, run }] };
}
