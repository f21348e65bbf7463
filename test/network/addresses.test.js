import fc from 'fast-check';
import { expect, test } from 'vitest';
import { FreeRanges } from '../../src/network/free-ranges.ts';
import { addressesOf, outcome, useNetwork } from './support.js';

const cloud = useNetwork();

test('parallel ports fill a /24 with distinct addresses, and the rest are refused', async () => {
  const network = await cloud.admin.networkWith('10.0.0.0/24');
  // A project each, or the quota's lock alone would put the requests in line.
  const create = (_, index) =>
    cloud.admin.post('/ports', { port: { network_id: network.id, project_id: `p${index}` } });
  const replies = await Promise.all(Array.from({ length: 256 }, create));
  const refusals = replies.map(outcome).filter((each) => each !== '201');
  expect(refusals).toEqual(Array(3).fill('409 IpAddressGenerationFailure'));
  const ports = await cloud.admin.list('ports', `network_id=${network.id}`);
  expect(new Set(ports.flatMap(addressesOf)).size).toBe(253);
});

test('a port gets one address of each version, from the first subnet with room', async () => {
  const project = cloud.newProject();
  const network = await project.networkWith('10.0.0.0/30');
  cloud.app.clock.advance(1);
  await project.subnet(network, '10.0.1.0/24');
  await project.subnet(network, 'fd00::/64');
  expect(addressesOf(await project.port(network))).toEqual(['10.0.0.2', 'fd00::2']);
  expect(addressesOf(await project.port(network))).toEqual(['10.0.1.2', 'fd00::3']);
});

test('the far end of a /64 can be taken, once', async () => {
  const project = cloud.newProject();
  const network = await project.networkWith('fd00::/64');
  const fixed = { network_id: network.id, fixed_ips: [{ ip_address: 'FD00:0::FFFF:FFFF:FFFF:FFFF' }] };
  expect(addressesOf(await project.port(network, fixed))).toEqual(['fd00::ffff:ffff:ffff:ffff']);
  expect(outcome(await project.post('/ports', { port: fixed }))).toBe('409 IpAddressAlreadyAllocated');
});

const SIZE = 12;
const offset = fc.nat(SIZE - 1).map(BigInt);
const steps = fc.array(fc.tuple(fc.constantFrom('takeLowest', 'take', 'giveBack'), offset), {
  size: 'medium',
});
const lowestValue = fc.constantFrom(1n, 2n ** 64n - 5n, 2n ** 128n - BigInt(SIZE));

test('free ranges behave as a set of numbers, and stay merged', async () => {
  const property = fc.asyncProperty(lowestValue, steps, (low, script) =>
    cloud.app.db.write(async (tx) => {
      const all = Array.from({ length: SIZE }, (_, index) => low + BigInt(index));
      const free = new Set(all);
      const ranges = new FreeRanges(tx, 'test');
      await ranges.reset([{ low, high: all.at(-1) }]);

      for (const [action, index] of script) {
        const value = low + index;
        if (action === 'takeLowest') {
          const lowest = all.find((each) => free.has(each));
          expect(await ranges.takeLowest()).toBe(lowest);
          free.delete(lowest);
        } else if (action === 'take') {
          expect(await ranges.take(value)).toBe(free.delete(value));
        } else if (!free.has(value)) {
          await ranges.giveBack(value);
          free.add(value);
        }
      }

      const rows = await tx.kysely
        .selectFrom('free_ranges')
        .selectAll()
        .where('pool', '=', 'test')
        .orderBy('high')
        .execute();
      const edges = (step) => all.filter((value) => free.has(value) && !free.has(value + step));
      expect(rows.map((row) => BigInt(`0x${row.low}`))).toEqual(edges(-1n));
      expect(rows.map((row) => BigInt(`0x${row.high}`))).toEqual(edges(1n));
    }),
  );
  await fc.assert(property, { seed: 4096, numRuns: 60 });
});

test('no order of requests gives an address out twice, or loses one', async () => {
  const pooled = [2, 3, 4, 7, 8];
  const allocation_pools = [
    { start: '10.0.0.7', end: '10.0.0.8' },
    { start: '10.0.0.2', end: '10.0.0.4' },
  ];
  const step = fc.tuple(fc.constantFrom('any', 'exact', 'delete'), fc.integer({ min: 2, max: 9 }));
  const property = fc.asyncProperty(fc.array(step, { minLength: 15, maxLength: 25 }), async (script) => {
    const project = cloud.newProject();
    const network = await project.network();
    await project.subnet(network, '10.0.0.0/28', { allocation_pools });
    const holders = new Map();

    for (const [action, host] of script) {
      if (action === 'delete') {
        if (holders.has(host)) await project.ok('DELETE', `/ports/${holders.get(host)}`);
        holders.delete(host);
        continue;
      }
      const expected = (action === 'exact' ? [host] : pooled).find((each) => !holders.has(each));
      const fixed_ips = action === 'exact' ? [{ ip_address: `10.0.0.${host}` }] : undefined;
      const { status, body } = await project.post('/ports', { port: { network_id: network.id, fixed_ips } });
      expect(status).toBe(expected ? 201 : 409);
      if (!expected) continue;
      expect(addressesOf(body.port)).toEqual([`10.0.0.${expected}`]);
      holders.set(expected, body.port.id);
    }
  });
  await fc.assert(property, { seed: 4096, numRuns: 10 });
});
