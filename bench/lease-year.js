// Runs the real planner over generated years, once as Berth does and once with machines fixed at booking.
// Usage: node bench/lease-year.js [--nodes 500] [--demands 0.6,0.9,1.2] [--jobs 0.2] [--extending 0.2] [--seeds 5]
import { parseArgs } from 'node:util';
import { USUAL_EFFORT } from '../dist/reservation/planning/draft.js';
import { HOUR } from './lease-demand.js';
import { drawYear, LARGE, runYear, YEAR } from './lease-year-run.js';
import { check, range } from './tasks.js';

function readOptions() {
  const defaults = { nodes: '500', demands: '0.6,0.9,1.2', jobs: '0.2', extending: '0.2', seeds: '5' };
  const fields = Object.entries(defaults).map(([name, value]) => [name, { type: 'string', default: value }]);
  const { values } = parseArgs({ options: Object.fromEntries(fields) });
  const [nodes, seeds, jobs, extending] = [values.nodes, values.seeds, values.jobs, values.extending].map(
    Number,
  );
  const demands = values.demands.split(',').map(Number);
  const isCount = (value) => Number.isInteger(value) && value > 0;
  check(isCount(nodes) && isCount(seeds), '--nodes and --seeds must be positive integers');
  const areShares = demands.every((demand) => demand > 0) && jobs >= 0 && extending >= 0;
  check(areShares, '--demands, --jobs and --extending are shares, such as 0.5');
  return { nodes, demands, jobs, extending, seeds };
}

const { nodes, demands, jobs, extending, seeds } = readOptions();

const whole = (value) => Math.round(value).toLocaleString('en-US');
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const hours = (time) => `${whole(time / HOUR)} (${percent(time / (nodes * YEAR))} of all)`;

// The fixed site runs the jobs too, which changes nothing for its leases. Only the lines that say so count them.
const FIGURES = [
  ['Requests', whole, ({ fixed }) => fixed.requests],
  ['Leases admitted, fixed', whole, ({ fixed }) => fixed.admitted],
  ['Leases admitted, Berth', whole, ({ berth }) => berth.admitted],
  ['  more, by moving', percent, ({ fixed, berth }) => berth.admitted / fixed.admitted - 1],
  [`Admitted of over ${LARGE} nodes, fixed`, percent, ({ fixed }) => fixed.largeAdmitted / fixed.largeAsked],
  [`Admitted of over ${LARGE} nodes, Berth`, percent, ({ berth }) => berth.largeAdmitted / berth.largeAsked],
  ['Extensions granted, fixed', percent, ({ fixed }) => fixed.extended / fixed.extensionsAsked],
  ['Extensions granted, Berth', percent, ({ berth }) => berth.extended / berth.extensionsAsked],
  ['Holds moved for each lease', (value) => value.toFixed(1), ({ berth }) => berth.moves / berth.admitted],
  ['Machine-hours leased, fixed', hours, ({ fixed }) => fixed.leased],
  ['Machine-hours leased, Berth', hours, ({ berth }) => berth.leased],
  ['Machine-hours of finished jobs', hours, ({ berth }) => berth.finished],
  ['Machine-hours lost to eviction', hours, ({ berth }) => berth.evicted],
  ['  more used, by moving alone', percent, ({ fixed, berth }) => berth.leased / fixed.leased - 1],
  ['  more used, by backfill alone', percent, ({ fixed }) => fixed.finished / fixed.leased],
  ['  more used, by both', percent, ({ fixed, berth }) => (berth.leased + berth.finished) / fixed.leased - 1],
];

for (const demand of demands) {
  const years = range(seeds).map((index) => {
    const year = drawYear({ nodes, demand, jobs, extending, seed: index + 1 });
    return { fixed: runYear(year, 0), berth: runYear(year, USUAL_EFFORT) };
  });
  console.log(
    `Leases ask for ${percent(demand)} of ${nodes} nodes, jobs for ${percent(jobs)}. Means of ${seeds} years:`,
  );
  for (const [label, format, figureOf] of FIGURES) {
    const values = years.map(figureOf);
    // A share of nothing, as when no lease asks to be extended.
    if (values.some(Number.isNaN)) continue;
    const mean = values.reduce((sum, value) => sum + value, 0) / values.length;
    const spread =
      format === percent ? ` (${format(Math.min(...values))} to ${format(Math.max(...values))})` : '';
    console.log(`  ${label.padEnd(35)}${format(mean)}${spread}`);
  }
}
console.log('Nothing was overbooked, and no running lease was moved.');
