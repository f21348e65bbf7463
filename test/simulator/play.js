import { checkInvariants } from './checks.js';
import { windUp } from './ending.js';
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
const MOST_TRIES = 20;

const byWeight = (entries) => entries.flatMap(([weight, step]) => Array(weight).fill(step));

/** Each seed leaves out some kinds of request and of fault, which takes it deeper into the rest. */
function planOf(random) {
  const someOf = (names) => random.sample(names, random.integer(1, names.length));
  const mayFail = random.chance(0.85);
  const requests = Object.keys(REQUESTS).filter((kind) => mayFail || kind !== 'site');
  return {
    mayFail,
    requests: someOf(requests),
    faults: mayFail ? someOf(Object.keys(FAULTS)) : HARMLESS_FAULTS,
    faultChance: random.pick([0.15, 0.3, 0.5]),
  };
}

async function takeOne(world, steps) {
  for (let tries = 0; tries < MOST_TRIES; tries++) {
    if ((await world.random.pick(steps)(world)) !== false) return;
  }
}

async function takeSteps(world, plan, count) {
  const { random, kernel, controlPlane } = world;
  const requests = byWeight([...BOOTS, ...plan.requests.flatMap((kind) => REQUESTS[kind])]);
  const faults = byWeight(plan.faults.flatMap((kind) => FAULTS[kind]));
  for (let step = 0; step < count; step++) {
    if (random.chance(0.8)) await kernel.run(30_000, () => controlPlane.isServing);
    await takeOne(world, requests);
    if (random.chance(plan.faultChance)) {
      await kernel.run(random.integer(0, random.pick([0, 10, 30])));
      await takeOne(world, faults);
      // Long enough for the fault to be noticed, and for work to give up.
      if (random.chance(0.15)) await kernel.run(random.integer(15_000, 90_000));
    }
    await kernel.run(random.integer(0, random.pick(PAUSES_MS)));
    await checkInvariants(world);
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
    return { trace };
  } catch (error) {
    return { trace, error };
  } finally {
    world.close();
  }
}
