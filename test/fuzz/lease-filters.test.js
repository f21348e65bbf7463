import { expect, test } from 'vitest';
import { instances, machines, startSite } from '../reservation/support.js';
import { anyJson, babble, mutateJson, mutateText } from './mutations.js';
import { expectAnswer, fuzz } from './support.js';

const CASES = 150;
const PROPERTIES = {
  h1: { gpu_model: 'A100', gpu_memory: '40GB', rack: '4' },
  h2: { gpu_model: 'H100', gpu_memory: '80 GB', rack: '16' },
  n1: { rack: 'east' },
};
const OPERATORS = ['==', '=', '!=', '<', '<=', '>', '>='];
const NAMES = ['$vcpus', '$memory_mb', '$hypervisor_hostname', '$gpu_model', '$gpu_memory', '$rack'];
const VALUES = ['4', 4, '64', '-1.5', '40GB', '80 GB', 'A100', 'h1', 'east'];
const WORDS = [
  ...OPERATORS,
  ...NAMES,
  'and',
  'or',
  'unset or',
  '$',
  '[',
  ']',
  ',',
  '"',
  '["and",',
  '\\u0000',
];

function validFilter(random, depth = 0) {
  if (depth > 2 || random.chance(0.6)) {
    return [random.pick([...OPERATORS, '!=', '!=']), random.pick(NAMES), random.pick(VALUES)];
  }
  return ['and', ...random.times(random.integer(1, 3), () => validFilter(random, depth + 1))];
}

function anyFilter(random) {
  const valid = validFilter(random);
  const [operator, name] = validFilter(random, 3);
  return random.pick([
    () => JSON.stringify(valid),
    () => JSON.stringify(mutateJson(random, valid, WORDS)),
    () => JSON.stringify([operator, name, mutateText(random, String(random.pick(VALUES)))]),
    () => JSON.stringify([random.pick(['!=', '==']), '$gpu_model', anyJson(random, 3)]),
    () => mutateText(random, JSON.stringify(valid), WORDS, 17_000),
    () => babble(random, WORDS),
    () => anyJson(random),
  ])();
}

fuzz('a lease filter books, or is refused with a reason', async (run) => {
  const { random } = run;
  const { admin, alice } = await startSite({ hosts: 2, nodes: 1, properties: PROPERTIES, log: run.log });
  const standing = await alice.book(100, 101);

  async function book(booker, reservation) {
    const reply = await booker.ask(1, 2, reservation);
    if (reply.status === 201) {
      // What was stored must also be readable, and fit for planning again.
      await booker.detail(reply.body.lease);
      expectAnswer(await booker.change(reply.body.lease, { extend_by: '1h' }), [200]);
      await booker.api.ok('DELETE', `/leases/${reply.body.lease.id}`);
    }
    return expectAnswer(reply, [201, 400, 409]);
  }

  async function findSlots(booker, field, filter) {
    const query = `${new URLSearchParams({ duration: '1h', [field]: filter })}`.slice(0, 12_000);
    return expectAnswer(await booker.berth.get(`/slots?${query}`), [200, 400]);
  }

  for (let number = 0; number < CASES; number++) {
    const filter = anyFilter(random);
    const field = random.pick(['hypervisor_properties', 'resource_properties']);
    const booker = random.pick([admin, alice]);
    const send = random.pick([
      () => book(booker, machines(1, { [field]: filter })),
      () => book(booker, instances(1, { resource_properties: filter })),
      () => findSlots(booker, field, typeof filter === 'string' ? filter : JSON.stringify(filter)),
      async () => expectAnswer(await alice.resize(standing, { [field]: filter }), [200, 400, 409]),
    ]);
    await run.try({ field, filter }, send);
  }
  run.expectReached(200, 201, 400);
});

test('filters that are each within their limit cannot add up to minutes of work', async () => {
  const { alice } = await startSite({ hosts: 1 });
  const filter = JSON.stringify(['and', ...Array(200).fill(['>', '$vcpus', '1'])]);
  const filtered = instances(1, { vcpus: 1, resource_properties: filter });
  const lease = await alice.book(1, 2, [instances(), ...Array(10).fill(filtered)]);
  const refusals = [
    await alice.ask(3, 4, Array(11).fill(filtered)),
    await alice.resize(lease, { resource_properties: filter }),
  ];
  for (const { status, bytes } of refusals) {
    expect([status, String(bytes)]).toEqual([400, expect.stringContaining('2000 conditions in all')]);
  }
});
