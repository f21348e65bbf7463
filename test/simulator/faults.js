// What goes wrong. Most faults pass by themselves after a while.
import { SIMULATED_ACTIONS } from '../../dist/agent/simulated/faults.js';
import { MACHINE_ACTIONS } from '../../dist/baremetal/simulated/machine.js';
import { COMPUTE } from './api.js';
import { USUAL_SLOWEST_MS } from './os/index.js';
import { MINUTE, NODE_NAMES } from './world.js';

const LONGEST_SPELL_MS = 12 * MINUTE;
const HEALTHY_NODE = { failing: [], stalling: [], ignoring: [], replies_to_lose: 0, online: true };

/** On both sides of the 15 s after which a connection is given up, and of the minute after which a host is down. */
const spell = (random) =>
  random.integer(1, random.pick([2000, 30_000, 2 * MINUTE, 4 * MINUTE, LONGEST_SPELL_MS]));

function tell({ trace }, name, details) {
  trace.count(name);
  trace.tell(`fault: ${name}: ${details}`);
}

/** A fault strikes any host now, or more often lies in wait for one of the next commands or results, and strikes its host. */
function aimed(strike) {
  return (world) => {
    const { random, hosts } = world;
    if (random.chance(0.3)) return strike(world, random.pick(hosts));
    world.ambushes.push({
      messagesLeft: random.integer(1, random.pick([2, 8])),
      strike: (host) => strike(world, host),
    });
  };
}

/** Some tasks from now, each of which is a commit, a message or a timer. */
function crash(world, downtimeMs) {
  const { controlPlane, random } = world;
  controlPlane.process.fuse = random.integer(1, random.pick([10, 30, 80]));
  controlPlane.downtimeMs = downtimeMs;
  tell(world, 'crash', `in ${controlPlane.process.fuse} tasks, for ${downtimeMs} ms`);
}

const briefCrash = (world) => crash(world, world.random.integer(0, 3000));

function stop(world) {
  if (!world.controlPlane.isServing) return false;
  tell(world, 'clean stop', 'now');
  world.controlPlane.downtimeMs = 0;
  world.controlPlane.stop();
}

function crashAgent(world, { process, name }) {
  process.fuse = world.random.integer(1, 30);
  tell(world, 'crash of an agent', `${name}, in ${process.fuse} tasks`);
}

/** `begin` gives a function that ends the fault. */
function hostFault(name, begin) {
  return aimed((world, host) => {
    const { random, operator, trace } = world;
    const durationMs = spell(random);
    tell(world, name, `${host.name}, for ${durationMs} ms`);
    const end = begin(host, world, durationMs);
    operator.after(durationMs, () => {
      trace.tell(`over: ${name}: ${host.name}`);
      end?.();
    });
  });
}

function staged(field, choose, healthy) {
  return (host, { random, trace }) => {
    const value = choose(random);
    trace.tell(`${host.name} has ${field} ${value}`);
    host.stage({ [field]: value });
    return () => host.stage({ [field]: healthy });
  };
}

const someActions = (random) => random.sample(SIMULATED_ACTIONS, random.pick([3, 6, 12]));

function cutCable(host) {
  host.cable.isCut = true;
  return () => host.reconnect();
}

function cutPower(host) {
  host.cutPower();
  return () => host.reconnect();
}

function slowCable({ cable }, { random }) {
  cable.slowestMs = random.pick([20, 200, 1500]);
  return () => {
    cable.slowestMs = USUAL_SLOWEST_MS;
  };
}

function freeze(host, { kernel }, durationMs) {
  host.process.frozenUntil = Math.max(host.process.frozenUntil, kernel.now + durationMs);
}

function setForcedDown(world, host, isDown) {
  for (const { id } of world.rows('select id from hosts where name = ?', host.name)) {
    world.api.send('force down or up', ['PUT', `${COMPUTE}/os-services/${id}`, { forced_down: isDown }]);
  }
}

function forceDown(host, world) {
  world.hasForcedDown = true;
  setForcedDown(world, host, true);
  return () => setForcedDown(world, host, false);
}

function shutDownGuest(world) {
  const host = world.random.pick(world.hosts);
  const id = world.random.pick([...host.guests.keys()]);
  if (!id) return false;
  tell(world, 'shutdown of a guest', `${id} on ${host.name}`);
  host.shutDownGuest(id);
}

function meddle(field) {
  return (world) => {
    const { random, messageFaults, operator } = world;
    messageFaults[field] = random.pick([0.05, 0.15, 0.3]);
    tell(world, `message ${field}`, messageFaults[field]);
    operator.after(spell(random), () => {
      messageFaults[field] = 0;
    });
  };
}

const nodePatch = (name, faults) => [
  'PATCH',
  `/berth/v1/simulated-nodes/${name}`,
  { simulated_node: faults },
];

function failNode(world) {
  const { random, api } = world;
  const busy = world.rows('select name from nodes where coalesce(target_power_state, step) is not null');
  const name = random.pick([...busy, ...busy].map((node) => node.name).concat(NODE_NAMES));
  const faults = random.pick([
    { failing: random.sample(MACHINE_ACTIONS, 3) },
    { stalling: random.sample(MACHINE_ACTIONS, 3) },
    { ignoring: random.sample(['on', 'off', 'shutdown'], 2) },
    { replies_to_lose: random.integer(1, 4) },
    { online: false },
    { delay_ms: random.pick([100, 5000, 20_000]) },
    { power: random.pick(['power on', 'power off']) },
  ]);
  api.send('fault of a node', nodePatch(name, faults));
  world.operator.after(spell(random), () => api.send('repair of a node', nodePatch(name, HEALTHY_NODE)));
}

/** By kind, with their weights. */
export const FAULTS = {
  crashes: [
    [2, briefCrash],
    [1, aimed(briefCrash)],
    [1, aimed(stop)],
  ],
  repetitions: [[1, meddle('repetition')]],
  'slow hosts': [
    [
      4,
      hostFault(
        'slow host',
        staged('delayMs', (random) => random.pick([20, 500, 8000]), 0),
      ),
    ],
    [1, hostFault('slow network', slowCable)],
  ],
  losses: [[3, meddle('loss')]],
  outages: [[1, (world) => crash(world, spell(world.random))]],
  'agent crashes': [[3, aimed(crashAgent)]],
  disconnections: [
    [5, hostFault('cut cable', cutCable)],
    [2, hostFault('reset connections', (host) => host.cable.reset())],
    [1, hostFault('frozen host', freeze)],
    [3, hostFault('power cut', cutPower)],
    [2, hostFault('forced down', forceDown)],
  ],
  'failing hosts': [
    [4, hostFault('failing host', staged('failing', someActions, []))],
    [3, hostFault('stalling host', staged('stalling', someActions, []))],
    [1, shutDownGuest],
  ],
  'failing nodes': [[6, failNode]],
};

/** No request may fail for these alone. */
export const HARMLESS_FAULTS = ['crashes', 'repetitions', 'slow hosts'];

async function untilHostsAreUp({ api, kernel }) {
  const deadline = kernel.now + 2 * MINUTE;
  while (true) {
    const { services } = await api.ok('GET', `${COMPUTE}/os-services`);
    const down = services.find(({ state }) => state !== 'up');
    if (!down) return;
    if (kernel.now > deadline) throw new Error(`${down.host} stays down, though nothing fails.`);
    await kernel.run(2000);
  }
}

/** Ends every fault, and waits until the control plane serves and knows it. */
export async function heal(world) {
  const { kernel, controlPlane, api, hosts } = world;
  world.trace.tell('all faults end');
  await kernel.run(0);
  world.ambushes = [];
  Object.assign(world.messageFaults, { loss: 0, repetition: 0 });
  controlPlane.process.fuse = Number.POSITIVE_INFINITY;
  for (const host of hosts) host.heal();
  const thawMs = Math.max(kernel.now, ...hosts.map(({ process }) => process.frozenUntil)) - kernel.now;
  await kernel.run(thawMs);
  if (!(await kernel.run(2 * LONGEST_SPELL_MS, () => controlPlane.isServing))) {
    throw new Error('The control plane does not come back.');
  }
  await kernel.run(1000);
  for (const { id } of world.rows('select id from hosts where forced_down = 1')) {
    await api.ok('PUT', `${COMPUTE}/os-services/${id}`, { forced_down: false });
  }
  for (const name of NODE_NAMES) await api.ok(...nodePatch(name, { ...HEALTHY_NODE, delay_ms: 0 }));
  await untilHostsAreUp(world);
}
