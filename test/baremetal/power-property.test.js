import { expect, test } from 'vitest';
import { eventually } from '../support/cloud.js';
import { Random } from '../support/random.js';
import { startRack } from './support.js';

const NODES = 10;
const CHANGES = 1000;
const POWER_TIMEOUT_MS = 180_000;
const HEALTHY = { online: true, failing: [], stalling: [], replies_to_lose: 0, delay_ms: 0 };
const TARGETS = ['power on', 'power off', 'rebooting', 'soft power off', 'soft rebooting'];
const ACTIONS = [
  { 'os-start': null },
  { 'os-stop': null },
  { reboot: { type: 'SOFT' } },
  { reboot: { type: 'HARD' } },
];
const FAULTS = [
  { online: false },
  { failing: ['on'] },
  { failing: ['off', 'shutdown'] },
  { failing: ['read'] },
  { stalling: ['read'] },
  { replies_to_lose: 1 },
  { delay_ms: 5 },
];
/** The power states that each status may show. A reboot passes through both. */
const AGREES = { ACTIVE: [1], SHUTOFF: [4], REBOOT: [1, 4], HARD_REBOOT: [1, 4] };

test('through a thousand power changes and BMC faults, status and power state never disagree', async () => {
  const { admin, rack, clock } = await startRack(NODES, { baremetal: { powerCheckMs: 50 } });
  await rack.prepareBoots();
  const names = (await rack.list()).map(({ name }) => name);
  const servers = await Promise.all(names.map((name) => admin.boot({ name, hypervisor_hostname: name })));
  const list = async () => (await admin.compute.ok('GET', '/servers/detail')).servers;

  let isChanging = true;
  const seen = new Set();
  const read = async () => {
    while (isChanging) {
      for (const server of await list()) seen.add(`${server.status} ${server['OS-EXT-STS:power_state']}`);
    }
  };
  const disturb = async ({ id, name }, seed) => {
    const random = new Random(seed);
    for (let accepted = 0; accepted < CHANGES / NODES; ) {
      if (random.chance(0.2)) await rack.stage(name, random.pick(FAULTS));
      // The button could undo a command before it is seen, which would then take minutes to time out.
      const power = random.chance(0.3) && random.pick(['power on', 'power off']);
      const node = power && (await rack.show(name));
      if (node && node.target_power_state === null && node.last_error === null)
        await rack.stage(name, { power });
      const reply = await (random.chance(0.5)
        ? admin.act(id, random.pick(ACTIONS))
        : rack.askPower(name, random.pick(TARGETS)));
      expect([202, 409]).toContain(reply.status);
      if (reply.status === 202) accepted++;
      else await rack.stage(name, HEALTHY);
    }
    await rack.stage(name, HEALTHY);
  };
  const reading = read();
  await Promise.all(servers.map(disturb)).finally(() => {
    isChanging = false;
  });
  await reading;

  const agreeing = Object.entries(AGREES).flatMap(([status, powers]) =>
    powers.map((power) => `${status} ${power}`),
  );
  expect(agreeing).toEqual(expect.arrayContaining([...seen]));
  expect([...seen]).toEqual(expect.arrayContaining(['ACTIVE 1', 'SHUTOFF 4']));

  // A "power on" that was overtaken on its way is awaited for this long before the next "power off".
  clock.advance(POWER_TIMEOUT_MS);

  // In the end, the server, the node and the machine say the same.
  for (const { id, name } of servers) {
    await eventually(async () => {
      const [server, node, { power }] = await Promise.all([
        admin.show(id),
        rack.show(name),
        rack.machine(name),
      ]);
      const status = power === 'power on' ? 'ACTIVE' : 'SHUTOFF';
      return [
        server.status === status,
        server['OS-EXT-STS:task_state'],
        node.power_state === power,
        node.maintenance,
      ];
    }).toEqual([true, null, true, false]);
  }
}, 180_000);
