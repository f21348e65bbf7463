// The search reads only the index, so one engine is enough.
import { expect, test } from 'vitest';
import { expectRefusal, serviceForFile } from './support/service.js';

const WORK_LIMIT = 'berth.query.work_limit';
const service = serviceForFile();

const range = (count) => Array.from({ length: count }, (_, index) => index);
const groups = (count, group, policy = 'none') =>
  `${range(count).map(group).join('&')}&group_policy=${policy}`;

const pairOf = (gpu, nic) => (n) =>
  `required_S${n}=HW_NUMA_ROOT&resources_G${n}=${gpu}:1&resources_N${n}=${nic}:1&same_subtree=_S${n},_G${n},_N${n}`;

/** A host whose children have these totals of a class of their own. */
async function addHost(totals, resourceClass) {
  const device = resourceClass ?? (await service.addCustom('resource_classes'));
  const root = await service.addProvider();
  const devices = await Promise.all(totals.map((total) => service.addProvider({ [device]: total }, root)));
  const wanting = (amount) => (index) => `resources${index + 1}=${device}:${amount}`;
  return { root, devices, device, wanting };
}

// A search that tried every ordering would meet the work limit in each of these, and answer 400.

test.each([8, 16])('%i identical devices can all be asked for, and one more finds nothing', async (count) => {
  const { wanting } = await addHost(Array(count).fill(1));
  const candidates = await service.candidates(`${groups(count, wanting(1))}&limit=1000`);
  expect(new Set(candidates.map(({ mappings }) => JSON.stringify(mappings))).size).toBe(1000);
  for (const { allocations, mappings } of candidates) {
    expect(Object.keys(allocations)).toHaveLength(count);
    expect(new Set(Object.values(mappings).flat()).size).toBe(count);
  }
  expect(await service.candidates(`${groups(count + 1, wanting(1))}&limit=1000`)).toEqual([]);
});

test('devices that all differ are counted', async () => {
  const { wanting } = await addHost(range(24).map((index) => index + 1));
  expect(await service.candidates(groups(25, wanting(1), 'isolate'))).toEqual([]);
  const eachItsOwn = groups(24, (index) => wanting(index + 1)(index));
  expect(await service.candidates(eachItsOwn)).toHaveLength(1);
});

test('room that is left in pieces too small does not count', async () => {
  const { wanting } = await addHost(Array(20).fill(3));
  expect(await service.candidates(groups(21, wanting(2)))).toEqual([]);
});

test('groups that need a trait get the devices that have it, or are found to be too many', async () => {
  const { devices, wanting } = await addHost(Array(24).fill(1));
  for (const device of devices.slice(0, 12)) await device.set('traits', ['HW_NIC_SRIOV']);
  const asking = (fussy) =>
    groups(
      24,
      (index) => wanting(1)(index) + (index < 24 - fussy ? '' : `&required${index + 1}=HW_NIC_SRIOV`),
    );
  expect(await service.candidates(`${asking(12)}&limit=50`)).toHaveLength(50);
  expect(await service.candidates(asking(13))).toEqual([]);
});

test('a host can have enough GPUs and enough NICs, and still too few pairs under one switch', async () => {
  const [gpu, nic] = [
    await service.addCustom('resource_classes'),
    await service.addCustom('resource_classes'),
  ];
  const root = await service.addProvider();
  for (const index of range(16)) {
    const pciSwitch = await service.addProvider(undefined, root);
    await pciSwitch.set('traits', ['HW_NUMA_ROOT']);
    if (index !== 0) await service.addProvider({ [gpu]: 1 }, pciSwitch);
    if (index !== 1) await service.addProvider({ [nic]: 1 }, pciSwitch);
  }
  expect(await service.candidates(`${groups(14, pairOf(gpu, nic))}&limit=20`)).toHaveLength(20);
  expect(await service.candidates(groups(15, pairOf(gpu, nic)))).toEqual([]);
});

test('switches that all differ are counted in whole pairs', async () => {
  const [gpu, nic] = [
    await service.addCustom('resource_classes'),
    await service.addCustom('resource_classes'),
  ];
  const root = await service.addProvider();
  // No two switches are alike, so symmetry is no help. They make 6 × (1 + 2 + 3) pairs.
  for (const [few, many] of [1, 2, 3].flatMap((least) => [4, 5, 6].map((most) => [least, most]))) {
    for (const totals of [
      { [gpu]: few, [nic]: many },
      { [gpu]: many, [nic]: few },
    ]) {
      const pciSwitch = await service.addProvider(undefined, root);
      await pciSwitch.set('traits', ['HW_NUMA_ROOT']);
      for (const [name, total] of Object.entries(totals))
        await service.addProvider({ [name]: total }, pciSwitch);
    }
  }
  expect(await service.candidates(`${groups(36, pairOf(gpu, nic))}&limit=2`)).toHaveLength(2);
  expect(await service.candidates(groups(37, pairOf(gpu, nic)))).toEqual([]);
});

test('with a limit, every tree gives a candidate before any gives two', async () => {
  const first = await addHost(Array(8).fill(1));
  const hosts = [first];
  for (const _ of range(4)) hosts.push(await addHost(Array(8).fill(1), first.device));
  const candidates = await service.candidates(`${groups(6, first.wanting(1))}&limit=15`);
  const shares = hosts.map(({ devices }) => {
    return candidates.filter(({ allocations }) => devices.some(({ uuid }) => uuid in allocations)).length;
  });
  expect(shares).toEqual([3, 3, 3, 3, 3]);
});

test('an answer that would be endless is refused, and others are served while it grows', async () => {
  const { wanting, root } = await addHost(Array(16).fill(1));
  let reply;
  const asked = service.admin.get(`/allocation_candidates?${groups(16, wanting(1))}`).then((it) => {
    reply = it;
  });
  let served = 0;
  for (; !reply; served++) await root.show();
  await asked;
  expectRefusal(reply, 400, 'larger than 128 MiB', WORK_LIMIT);
  expect(served).toBeGreaterThan(5);
});

/** Even amounts that need every last unit of odd totals. Nothing here is alike, and all counts come out. */
async function addPuzzle() {
  const totals = range(10).map((index) => 1001 + 2 * index);
  const amounts = range(39).map((index) => 214 + 2 * index);
  const sum = (numbers) => numbers.reduce((a, b) => a + b);
  amounts.push(sum(totals) - sum(amounts));
  const host = await addHost(totals);
  return { ...host, query: groups(amounts.length, (index) => host.wanting(amounts[index])(index)) };
}

test('a puzzle that outruns the work limit is refused, unless other trees fill the limit first', async () => {
  const { query, device } = await addPuzzle();
  expectRefusal(await service.admin.get(`/allocation_candidates?${query}`), 400, 'steps', WORK_LIMIT);
  const roomy = await service.addProvider({ [device]: 20_000 });
  const [candidate] = await service.candidates(`${query}&limit=1`);
  expect(Object.keys(candidate.allocations)).toEqual([roomy.uuid]);
});
