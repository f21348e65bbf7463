// Compares Placement services through their public API. Run it with no arguments for its usage.
import { parseArgs } from 'node:util';
import { claims, race } from './placement/claim-scenarios.js';
import { measure } from './placement/measure.js';
import { flat, nested, wide } from './placement/query-scenarios.js';
import { compare, printResults } from './placement/report.js';
import { check } from './tasks.js';

const USAGE = `Black-box benchmark of Placement services, through the public HTTP API (1.39) only.

  node bench/placement.js --target NAME=URL [--target NAME=URL ...] [options]

  --token T        administrator token (admin)
  --scenario LIST  comma-separated, from: flat,nested,claims,race,wide (all)
  --hosts N        hosts in "flat" (1000; try 10000)
  --trees N        host trees in "nested" (100)
  --seconds S      length of each timed phase (5)
  --timeout S      limit for one request (60)
  --keep           leave the loaded data in place
  --json           print JSON instead of a table

Targets get identical, uniquely named data and are measured one after the other. Query latency
is taken with one client and throughput with four. Ratios compare with the first target; above
1 is better. Answers are checked against what the data implies and between targets. The exit
status is 1 if a check fails; a time-out is reported but is not a failed check.`;

// Each returns the providers to load and the cases to measure.
// "wide" is last because a server may keep working on a request that timed out.
const SCENARIOS = { flat, nested, claims, race, wide };
const TARGET = /^(?<name>[^=]+)=(?<url>https?:\/\/.+)$/;

function readOptions() {
  const text = (fallback) => ({ type: 'string', default: fallback });
  const { values } = parseArgs({
    options: {
      target: { type: 'string', multiple: true, default: [] },
      token: text('admin'),
      scenario: text(Object.keys(SCENARIOS).join()),
      hosts: text('1000'),
      trees: text('100'),
      seconds: text('5'),
      timeout: text('60'),
      keep: { type: 'boolean' },
      json: { type: 'boolean' },
    },
  });
  const scenarios = values.scenario.split(',');
  const targets = values.target.map((target) => TARGET.exec(target)?.groups);
  const options = { ...values, scenarios, targets };
  for (const name of ['hosts', 'trees', 'seconds', 'timeout']) {
    options[name] = Number(values[name]);
    check(options[name] > 0, `--${name} must be a positive number`);
  }
  check(targets.length > 0 && targets.every(Boolean), 'give at least one --target NAME=URL');
  for (const name of scenarios) check(Object.hasOwn(SCENARIOS, name), `unknown scenario "${name}"`);
  return options;
}

let options;
try {
  options = readOptions();
} catch (error) {
  console.error(`${error.message}\n\n${USAGE}`);
  process.exit(2);
}

const results = [];
for (const [scenario, makePlan] of Object.entries(SCENARIOS)) {
  if (!options.scenarios.includes(scenario)) continue;
  const plan = makePlan(options);
  const rows = [];
  for (const target of options.targets) rows.push(...(await measure(scenario, plan, target, options)));
  results.push(...compare(rows, options.targets[0].name));
}
if (options.json) console.log(JSON.stringify({ results }, null, 2));
else printResults(results);
process.exitCode = results.some((row) => row.status === 'failed') ? 1 : 0;
