import { HOUR, MINUTE } from '../support.js';
import { windUp } from './ending.js';
import { Run } from './run.js';
import { look } from './sight.js';
import { stepsFor } from './steps.js';
import { startWorld } from './world.js';

function describeCalendar(run) {
  const { model, latest } = run;
  const holderOf = (id) =>
    model.leases.find(({ reservations }) => reservations.some((each) => each.id === id));
  return (latest?.bookings ?? []).map(({ machine, kind, holder, units, start, end }) => {
    return `${machine} ${run.timeOf(start)} ${run.timeOf(end)} ${kind} ${holderOf(holder)?.name ?? ''} x${units}`;
  });
}

/** Gives the names of the cases that the seed reached. An `opening` is a step that comes before the random ones. */
export async function play(seed, steps, opening) {
  const cleaningMs = seed % 2 === 0 ? 0 : 15 * MINUTE;
  const run = new Run(await startWorld(cleaningMs), seed);
  const choices = stepsFor(run.random);
  try {
    // From a whole hour, so that a seed meets the same minutes each time.
    await run.travelTo(Math.ceil(run.clock.now() / HOUR) * HOUR);
    run.seen = await look(run.world);
    await opening?.(run);
    for (let step = 0; step < steps; step++) {
      await run.passNearTurns();
      await run.random.pick(choices)(run);
    }
    await windUp(run);
  } catch (cause) {
    const heading = `Seed ${seed}, with ${cleaningMs / MINUTE} minutes of cleaning: ${cause.message}`;
    const lines = [heading, 'Steps:', ...run.story, 'Calendar:', ...describeCalendar(run)];
    throw new Error(lines.join('\n'), { cause });
  }
  return run.reached;
}
