// Crowds the calendar of a simulated site through the API, restarts the server, and times leases and slots on it.
// Usage: node bench/leases.js [--nodes 5000] [--leases 50000] [--demand 0.9] [--samples 200] [--seed 1]
//   [--database EMPTY_URL]
import { parseArgs } from 'node:util';
import { Client } from './client.js';
import { DAY, Dice } from './lease-demand.js';
import { drawLeases, enrol, fill, periodFor } from './lease-fill.js';
import { probeAdmission, probeCalendar, probeSlots } from './lease-probes.js';
import { withDataDir, withServer } from './serve.js';
import { describeMachine } from './targets.js';
import { check } from './tasks.js';

/** The smallest class must have room for a lease of 50. */
const FEWEST_NODES = 625;

function readOptions() {
  const defaults = { nodes: '5000', leases: '50000', demand: '0.9', samples: '200', seed: '1', database: '' };
  const fields = Object.entries(defaults).map(([name, value]) => [name, { type: 'string', default: value }]);
  const { database, ...texts } = parseArgs({ options: Object.fromEntries(fields) }).values;
  const numbers = Object.fromEntries(Object.entries(texts).map(([name, text]) => [name, Number(text)]));
  for (const [name, value] of Object.entries(numbers)) {
    check(value > 0, `--${name} must be a positive number`);
    check(name === 'demand' || Number.isInteger(value), `--${name} must be an integer`);
  }
  check(numbers.nodes >= FEWEST_NODES, `--nodes must be at least ${FEWEST_NODES}`);
  return { ...numbers, database };
}

function withClient(dataDir, { nodes, database }, use) {
  const flags = ['--auth', 'noauth', '--log-level', 'error', '--simulate', `nodes=${nodes}`];
  if (database) flags.push('--database', database);
  return withServer(dataDir, flags, async (server) => {
    const client = new Client(server.origin, { token: 'admin', timeout: 120 });
    try {
      await use(client, server);
    } finally {
      client.close();
    }
  });
}

const options = readOptions();
const dice = new Dice(options.seed);
const period = periodFor(options);
console.log(describeMachine());
await withDataDir(async (dataDir) => {
  await withClient(dataDir, options, async (client, { mebibytes }) => {
    await enrol(client, options.nodes);
    const requests = drawLeases(dice, options, period);
    const holds = requests.reduce((sum, { count }) => sum + count, 0);
    console.log(
      `${requests.length} leases of ${holds} nodes in all, over ${Math.round(period.length / DAY)} days`,
    );
    const began = performance.now();
    const postponed = await fill(client, requests);
    const seconds = (performance.now() - began) / 1000;
    console.log(`Booked in ${seconds.toFixed(0)} s. ${postponed} were refused, and took the earliest start.`);
    console.log(`Resident memory after that: ${mebibytes().toFixed(0)} MiB`);
  });
  await withClient(dataDir, options, async (client, { seconds, mebibytes }) => {
    console.log(describeMachine());
    console.log(`Restart to healthy: ${seconds.toFixed(1)} s, with ${mebibytes().toFixed(0)} MiB resident`);
    await probeCalendar(client, period);
    await probeAdmission(client, dice, period, options.samples);
    await probeSlots(client, dice, period, options.samples);
    console.log(`Resident memory at the end: ${mebibytes().toFixed(0)} MiB`);
  });
});
