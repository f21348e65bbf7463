import { checkInvariants } from './checks.js';
import { calm, windUp } from './ending.js';
import { FAULTS, HARMLESS_FAULTS } from './faults.js';
import { LEASE_REQUESTS } from './lease-requests.js';
import { NODE_REQUESTS } from './node-requests.js';
import { BOOTS, DISK_AND_PORT_CHANGES, MOVES, POWER_CHANGES } from './server-requests.js';
import { SITE_REQUESTS } from './site-requests.js';
import { World } from './world.js';

const REQUESTS = {
  power: POWER_CHANGES,
  moves: MOVES,
  'disks and ports': DISK_AND_PORT_CHANGES,
  nodes: NODE_REQUESTS,
  leases: LEASE_REQUESTS,
  site: SITE_REQUESTS,
};
/** The longest that may pass after a step. A message takes up to 2 ms, so the short ones end within an operation. */
const PAUSES_MS = [0, 3, 10, 10, 30, 30, 100, 1000, 5000, 30_000];
/** That a seed has a kind of request or fault, where it is not the usual chance. */
const CHANCES = {
  moves: 0.7,
  'disks and ports': 0.6,
  disconnections: 0.8,
  'failing hosts': 0.6,
  outages: 0.2,
};
const USUAL_CHANCE = 0.4;
const STEPS_BETWEEN_CALMS = 25;
const MOST_TRIES = 20;

const byWeight = (entries) => entries.flatMap(([weight, step]) => Array(weight).fill(step));

/** Each seed leaves out some kinds of request and of fault, which takes it deeper into the rest. */
function planOf(random) {
  const mayFail = random.chance(0.92);
  const someOf = (kinds) => Object.keys(kinds).filter((kind) => random.chance(CHANCES[kind] ?? USUAL_CHANCE));
  return {
    mayFail,
    requests: someOf(REQUESTS).filter((kind) => mayFail || kind !== 'site'),
    faults: mayFail ? [...someOf(FAULTS), 'repetitions'] : HARMLESS_FAULTS,
    faultChance: mayFail ? random.pick([0.25, 0.5, 0.8]) : 0.2,
  };
}

const hasLostHost = ({ hosts }) => hosts.some(({ cable }) => cable.isCut);

async function takeOne(world, steps) {
  for (let tries = 0; tries < MOST_TRIES; tries++) {
    if ((await world.random.pick(steps)(world)) !== false) return;
  }
}

async function takeSteps(world, plan, count) {
  const { random, kernel, controlPlane } = world;
  const requests = byWeight([...BOOTS, ...plan.requests.flatMap((kind) => REQUESTS[kind])]);
  const faults = byWeight(plan.faults.flatMap((kind) => FAULTS[kind]));
  for (let step = 1; step <= count; step++) {
    if (random.chance(0.8)) await kernel.run(30_000, () => controlPlane.isServing);
    await takeOne(world, requests);
    if (random.chance(plan.faultChance)) await takeOne(world, faults);
    await kernel.run(random.integer(0, random.pick(PAUSES_MS)));
    // Long enough for a host to count as down, and for work to give up on it.
    if (random.chance(0.3) && hasLostHost(world)) await kernel.run(random.integer(15_000, 120_000));
    await checkInvariants(world);
    if (step % STEPS_BETWEEN_CALMS === 0) await calm(world);
  }
}

/** Plays one seed. Gives its trace, and the error that ended it if one did. */
export async function play(seed, steps, print) {
  const world = new World(seed, print);
  const { trace } = world;
  try {
    const plan = planOf(world.random);
    trace.note(`the plan is ${JSON.stringify(plan)}`);
    await world.open();
    await takeSteps(world, plan, steps);
    await windUp(world, plan);
    const operations = world.rows('select kind, status from operations');
    for (const { kind, status } of operations) trace.count(`${kind} ${status}`);
    return { trace };
  } catch (error) {
    return { trace, error };
  } finally {
    world.close();
  }
}
