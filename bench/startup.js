// Times `berth serve` from an empty data directory to a healthy answer, and reads its memory when idle.
// Usage: node bench/startup.js [RUNS]
import { measureStart, withDataDir } from './serve.js';
import { describeMachine, reportMedian } from './targets.js';

const RUNS = Number(process.argv[2] ?? 5);

console.log(`Median of ${RUNS} runs. ${describeMachine()}`);
const seconds = [];
const mebibytes = [];
while (seconds.length < RUNS) {
  const run = await withDataDir((dataDir) => measureStart(dataDir, ['--simulate', 'hosts=3']));
  seconds.push(run.seconds);
  mebibytes.push(run.mebibytes);
}
reportMedian('First start to healthy', seconds, { unit: 's', digits: 2, under: 3 });
reportMedian('Resident memory when idle', mebibytes, { unit: 'MiB', digits: 0, under: 150 });
