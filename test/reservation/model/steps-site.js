// What happens to a site: time passes, hardware fails, and Berth is restarted.
import { setTimeout as delay } from 'node:timers/promises';
import { MINUTE } from '../support.js';
import { ceilToMinute } from './room.js';

const MOST_BROKEN = 2;
/** A build is tried on three nodes. */
const MOST_FAILING = 2;

/** Often to a turning point or to just before one, and sometimes past several. */
function destinationOf({ random, model, clock, seen }) {
  const coming = model.turningPoints().filter((instant) => instant > seen.now + 2 * MINUTE);
  const next = random.pick([...new Set(coming)].sort((a, b) => a - b).slice(0, 4));
  if (next && random.chance(0.7)) return ceilToMinute(next) - random.pick([0, 0, 0, MINUTE]);
  return ceilToMinute(clock.now()) + random.pick([5, 20, 45, 90, 240]) * MINUTE;
}

export async function passTime(run) {
  await run.travelTo(destinationOf(run));
  await run.settle();
}

export async function restart(run) {
  await run.restart(run.random.chance(0.6) ? destinationOf(run) : undefined);
  await run.settle();
}

/** While leases are being started and ended. */
export async function restartMidway(run) {
  await run.travelTo(destinationOf(run));
  await delay(run.random.pick([0, 5, 20]));
  await run.restart();
  await run.settle();
}

/** A disabled host still deletes its servers, and one that is down does not. */
export async function setBroken(run, machine, isBroken) {
  const { site, admin } = run.world;
  if (isBroken) machine.isDisabled = machine.kind === 'host' && run.random.chance(0.3);
  run.note(`${isBroken ? 'break' : 'mend'} ${machine.name}${machine.isDisabled ? ' (disabled)' : ''}`);
  if (machine.isDisabled)
    await admin.tenant.setService(machine.name, { status: isBroken ? 'disabled' : 'enabled' });
  else await site.setBroken(machine.name, isBroken);
  machine.isBroken = isBroken;
  await run.settle();
}

export async function breakMachine(run) {
  const { random, model, seen } = run;
  const working = model.machines.filter(({ isBroken }) => !isBroken);
  if (model.machines.length - working.length >= MOST_BROKEN) return;
  const booked = working.filter(({ name }) => seen.bookings.some(({ machine }) => machine === name));
  await setBroken(run, random.pick(booked) ?? random.pick(working), true);
}

export async function mendMachine(run) {
  const machine = run.random.pick(run.model.machines.filter(({ isBroken }) => isBroken));
  if (machine) await setBroken(run, machine, false);
}

export async function toggleDeploys(run) {
  const nodes = run.model.machines.filter(({ kind }) => kind === 'node');
  const failing = nodes.filter(({ failsDeploys }) => failsDeploys);
  await toggleDeploysOf(run, run.random.pick(failing.length < MOST_FAILING ? nodes : failing));
}

export async function toggleDeploysOf(run, node) {
  node.failsDeploys = !node.failsDeploys;
  run.note(`${node.name} ${node.failsDeploys ? 'fails' : 'takes'} deploys`);
  await run.stageDeploys(node);
}
