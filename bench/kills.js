// Kills `berth serve` at random moments under mixed load, and checks that nothing is lost. See docs/audit.md.
// Usage: node bench/kills.js [--kills 200] [--seed 1] [--delay-ms 20] [--most-requests 20] [--most-ms 500]
//   [--database EMPTY_URL]
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { parseArgs } from 'node:util';
import { RESUME_LIMIT_MS } from './kills/resumption.js';
import { runTrial } from './kills/trial.js';
import { describeMachine } from './targets.js';
import { check } from './tasks.js';

const KILLS_BETWEEN_REPORTS = 10;

function readOptions() {
  const text = (fallback) => ({ type: 'string', default: fallback });
  const { values } = parseArgs({
    options: {
      kills: text('200'),
      seed: text('1'),
      'delay-ms': text('20'),
      'most-requests': text('20'),
      'most-ms': text('500'),
      database: text(''),
    },
  });
  const whole = (name) => {
    check(/^\d+$/.test(values[name]), `--${name} must be a whole number`);
    return Number(values[name]);
  };
  const database = values.database || undefined;
  return {
    kills: whole('kills'),
    seed: whole('seed'),
    delayMs: whole('delay-ms'),
    mostRequests: whole('most-requests'),
    mostMs: whole('most-ms'),
    database,
  };
}

function spread(milliseconds) {
  const sorted = milliseconds.toSorted((a, b) => a - b);
  const seconds = (ms = 0) => `${(ms / 1000).toFixed(2)} s`;
  return `median ${seconds(sorted[sorted.length >> 1])}, longest ${seconds(sorted.at(-1))}`;
}

function listed(tally) {
  const entries = [...tally].sort(([a], [b]) => a.localeCompare(b));
  const total = entries.reduce((sum, [, count]) => sum + count, 0);
  return `${total} (${entries.map(([name, count]) => `${name} ${count}`).join(', ')})`;
}

function print(result) {
  console.log(`Kills: ${result.kills} under load, and ${result.killsInStarts} more during a start`);
  console.log(`Requests acknowledged: ${listed(result.acknowledged)}`);
  console.log(`Requests that a kill left unanswered: ${listed(result.unanswered)}`);
  console.log(`Operations interrupted: ${listed(result.interrupted)}`);
  console.log(`From a start to healthy: ${spread(result.startsMs)}`);
  console.log(`From healthy to progress: ${spread(result.resumptionsMs)}, limit ${RESUME_LIMIT_MS / 1000} s`);
  console.log(`Audits: ${result.audits}`);
  console.log(`Faults: ${result.faults.length}`);
  for (const fault of result.faults) console.log(`  ${fault}`);
}

const options = readOptions();
const dataDir = mkdtempSync(path.join(tmpdir(), 'berth-kills-'));
console.log(describeMachine());
console.log(`${options.database ? 'PostgreSQL' : 'SQLite'}, seed ${options.seed}`);
const onKill = (count) => count % KILLS_BETWEEN_REPORTS === 0 && console.error(`${count} kills`);
const enough = new AbortController();
process.once('SIGTERM', () => enough.abort());
const result = await runTrial({ ...options, dataDir, onKill, signal: enough.signal });
print(result);
if (result.faults.length === 0) {
  rmSync(dataDir, { recursive: true });
} else {
  console.log(`The data directory is kept: ${dataDir}`);
  process.exitCode = 1;
}
