// The fault simulator's command. docs/testing.md describes it.
import { randomInt } from 'node:crypto';
import { Command, InvalidArgumentError } from 'commander';
import { play } from './play.js';

const USUAL_MINUTES = 10;

function wholeNumber(text) {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError('It must be a whole number from 1.');
  return Number(text);
}

/** `7`, `1-100` or `3,5,10-20`, as pairs of first and last. */
function seedRanges(text) {
  return text.split(',').map((range) => {
    const [first, last = first, ...rest] = range.split('-').map(wholeNumber);
    if (last < first || rest.length > 0) throw new InvalidArgumentError(`${range} is no range.`);
    return [first, last];
  });
}

function* seedsIn(ranges) {
  for (const [first, last] of ranges) {
    for (let seed = first; seed <= last; seed++) yield seed;
  }
}

function describeFailure(seed, steps, { trace, error }) {
  return [
    `Seed ${seed} FAILED after ${trace.seconds} s: ${error.name === 'Error' ? error.message : error.stack}`,
    ...trace.story,
    `Replay it with: npm run soak -- --seeds ${seed} --steps ${steps} --trace`,
  ].join('\n');
}

async function soak({ seeds, steps, minutes = seeds ? Infinity : USUAL_MINUTES, trace: isTraced }) {
  const deadline = Date.now() + minutes * 60_000;
  const tally = new Map();
  const failed = [];
  let played = 0;
  for (const seed of seedsIn(seeds ?? [[randomInt(1, 900_000_000), Infinity]])) {
    if (Date.now() > deadline) break;
    const outcome = await play(seed, steps, isTraced ? console.log : undefined);
    const { trace, error } = outcome;
    played++;
    for (const [name, count] of Object.entries(trace.tally)) tally.set(name, (tally.get(name) ?? 0) + count);
    if (error) failed.push(seed);
    const passed = `Seed ${seed} passed: ${Math.round(trace.seconds)} simulated seconds, trace ${trace.digest}`;
    console.log(error ? describeFailure(seed, steps, outcome) : passed);
  }
  const counts = [...tally].sort().map(([name, count]) => `${name}: ${count}`);
  console.log(`\nAccepted requests, faults and operations: ${counts.join(', ')}`);
  console.log(`Seeds of ${steps} steps: ${played}. Failed: ${failed.join(',') || 'none'}.`);
  process.exitCode = failed.length > 0 ? 1 : 0;
}

await new Command('npm run soak --')
  .description('play random requests and faults against the control plane, on a simulated clock')
  .option('--seeds <list>', 'such as 7, 1-100 or 3,5 (default: from a random one upwards)', seedRanges)
  .option('--steps <count>', 'the requests of each seed', wholeNumber, 300)
  .option(
    '--minutes <count>',
    `start no seed after this (default: ${USUAL_MINUTES}, without --seeds)`,
    wholeNumber,
  )
  .option('--trace', 'print every request, fault, message and line of a log')
  .action(soak)
  .parseAsync();
