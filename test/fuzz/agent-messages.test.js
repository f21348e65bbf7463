import { expect } from 'vitest';
import { startCloud } from '../support/cloud.js';
import { Random } from '../support/random.js';
import { HandMadeAgent, joinAs, REPORT } from './hand-made-agent.js';
import { anyJson, mutateJson, mutateText } from './mutations.js';
import { expectAnswer, fuzz } from './support.js';

const CASES = 60;
const WORDS = [
  ...[
    'hello',
    'report',
    'wiring',
    'result',
    'console',
    'answer',
    'running',
    'off',
    'paused',
    'suspended',
    'absent',
  ],
  ...['bridge', 'ovs', 'flat', 'vlan', 'vxlan', 'any', 'local', 'physnet1', '::', '1.2.3', '0000:3b:00.1'],
];

const FIELDS = ['guest', 'guests', 'host', 'ports', 'requestId', 'failure', 'text', 'value'];

/** Where what a host has said is shown. */
const VIEWS = [
  '/compute/v2.1/os-hypervisors/detail',
  '/compute/v2.1/os-services',
  '/compute/v2.1/servers/detail',
  '/networking/v2.0/agents',
  '/networking/v2.0/ports',
  '/berth/v1/devices',
  '/placement/allocation_candidates?resources=VCPU:1,MEMORY_MB:1',
];

function spoiled(random, message) {
  const text = JSON.stringify(message);
  // A field of another type of message, which this type's schema does not look at.
  if (random.chance(0.15)) return JSON.stringify({ [random.pick(FIELDS)]: anyJson(random), ...message });
  if (random.chance(0.85)) return JSON.stringify(mutateJson(random, message, WORDS));
  if (random.chance(0.7)) return mutateText(random, text, WORDS, 100_000);
  // Too deep for any function that calls itself.
  const deep = `${'['.repeat(50_000)}${']'.repeat(50_000)}`;
  return random.pick([
    JSON.stringify(anyJson(random)),
    text.replace(/\{("vcpus|"type)/g, `{"more":${deep},$1`),
  ]);
}

fuzz('whatever an agent says, the cloud answers, and is whole once it tells the truth again', async (run) => {
  const cloud = await startCloud({ hosts: 0, log: run.log });
  const { admin } = cloud;
  const agent = await HandMadeAgent.join(cloud, 'rack1');
  const { id } = await admin.boot();
  const [{ id: portId }] = await admin.ports(`?device_id=${id}`);
  const [{ id: hypervisorId }] = (await admin.compute.ok('GET', '/os-hypervisors')).hypervisors;
  const guest = { guestId: id, epoch: 1, power: 'off' };
  const ports = [
    { portId, wired: true },
    { portId, wired: false, fault: 'no tap' },
  ];

  async function look() {
    for (const view of VIEWS) {
      expectAnswer(await admin.root.get(view, { 'openstack-api-version': 'placement 1.39' }), [200]);
    }
  }

  /** `input` gets the frame, once there is one. */
  const cases = {
    async hello(random, input) {
      const hello = { ...agent.hello, ports };
      const ofHost = () => JSON.stringify({ ...hello, host: mutateJson(random, REPORT, WORDS) });
      input.frame = random.chance(0.6) ? ofHost() : spoiled(random, hello);
      const outcome = await agent.connect(input.frame);
      await look();
      if (outcome === 'welcomed') await admin.destroy((await admin.boot()).id);
      await agent.connect();
      return outcome;
    },
    async news(random, input) {
      const news = random.pick([{ type: 'report', guest }, { type: 'wiring', ports }, agent.hello]);
      input.frame = spoiled(random, news);
      const outcome = await agent.say(input.frame);
      await admin.show(id);
      await admin.ports();
      return outcome;
    },
    async answer(random, input) {
      const ask = random.pick([
        () => admin.act(id, { reboot: { type: 'HARD' } }),
        () => admin.act(id, { 'os-getConsoleOutput': { length: 5 } }),
        () => admin.compute.get(`/servers/${id}/diagnostics`),
        () => admin.computeAt('2.1').get(`/servers/${id}/diagnostics`),
        () => admin.compute.get(`/os-hypervisors/${hypervisorId}/uptime`),
      ]);
      agent.spoilNextAnswer = (answer) => {
        const ofValue = () => JSON.stringify({ ...answer, value: mutateJson(random, answer.value ?? {}) });
        const failing = random.chance(0.3) ? { ...answer, failure: mutateText(random, 'no disk') } : answer;
        input.frame = answer.value && random.chance(0.6) ? ofValue() : spoiled(random, failing);
        return input.frame;
      };
      const status = expectAnswer(await ask(), [200, 202, 400, 404, 409]);
      await admin.settled(id);
      agent.spoilNextAnswer = undefined;
      return status;
    },
    async join(random, input) {
      input.frame = mutateJson(random, REPORT, WORDS);
      const name = `joiner-${random.uuid()}`;
      const status = expectAnswer(await joinAs(cloud, name, name, input.frame), [200, 400, 413]);
      await look();
      if (status === 200)
        await admin.compute.ok('DELETE', `/os-services/${(await admin.serviceOf(name)).id}`);
      return status;
    },
  };

  for (let number = 0; number < CASES; number++) {
    const input = { kind: run.random.pick(['hello', 'news', 'news', 'answer', 'answer', 'join']) };
    // Each case has choices of its own, so that one which a race cuts short does not change the next.
    const random = new Random(run.random.integer(1, 2 ** 30));
    await run.try(input, async () => {
      if ((await agent.say()) === 'dropped') await agent.connect();
      const outcome = await cases[input.kind](random, input);
      // This is an agent's 500: the message passed the checks, and then could not be used.
      expect(run.complaints.filter(({ fault }) => fault?.startsWith('Cannot store'))).toEqual([]);
      return outcome;
    });
  }
  run.expectReached('heard', 'dropped', 200);

  expect(await agent.connect()).toBe('welcomed');
  await admin.destroy(id);
  expect((await admin.boot()).status).toBe('ACTIVE');
});
