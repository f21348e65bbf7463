// Times `berth serve` from an empty data directory to a healthy answer, and reads its memory when idle.
// Usage: node bench/startup.js [RUNS]. Linux only, because memory comes from /proc.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { availableParallelism, loadavg, tmpdir } from 'node:os';
import path from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

const BERTH = fileURLToPath(new URL('../bin/berth.js', import.meta.url));
const RUNS = Number(process.argv[2] ?? 5);
const IDLE_MS = 3000;
const TARGETS = { seconds: 3, mebibytes: 150 };

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

async function untilHealthy(child, address) {
  while (child.exitCode === null && child.signalCode === null) {
    const response = await fetch(`http://${address}/healthz`).catch(() => undefined);
    if (response?.status === 200) return;
    await delay(10);
  }
  throw new Error('berth serve ended before it was healthy');
}

async function firstStart() {
  const dataDir = mkdtempSync(path.join(tmpdir(), 'berth-bench-'));
  const address = `127.0.0.1:${await freePort()}`;
  const args = [BERTH, 'serve', '--listen', address, '--data-dir', dataDir, '--simulate', 'hosts=3'];
  const began = performance.now();
  // No BERTH_ variable gets through, so that a benchmark never opens a real database.
  const child = spawn(process.execPath, args, { env: {}, stdio: ['ignore', 'ignore', 'inherit'] });
  const ended = once(child, 'exit');
  try {
    await untilHealthy(child, address);
    const seconds = (performance.now() - began) / 1000;
    await delay(IDLE_MS);
    const [, kibibytes] = /VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, 'utf8'));
    return { seconds, mebibytes: kibibytes / 1024 };
  } finally {
    child.kill();
    await ended;
    rmSync(dataDir, { recursive: true });
  }
}

function report(label, values, unit, digits, target) {
  const sorted = values.toSorted((a, b) => a - b);
  const median = sorted[Math.floor(sorted.length / 2)];
  const range = `${sorted[0].toFixed(digits)} to ${sorted.at(-1).toFixed(digits)}`;
  const verdict = median < target ? 'met' : 'MISSED';
  console.log(
    `${label}: ${median.toFixed(digits)} ${unit} (${range}); target under ${target} ${unit}: ${verdict}`,
  );
  if (median >= target) process.exitCode = 1;
}

console.log(
  `Median of ${RUNS} runs. Node.js ${process.version}, ${availableParallelism()} cores, load ${loadavg()[0].toFixed(1)}.`,
);
const runs = [];
while (runs.length < RUNS) runs.push(await firstStart());
report(
  'First start to healthy',
  runs.map((run) => run.seconds),
  's',
  2,
  TARGETS.seconds,
);
report(
  'Resident memory when idle',
  runs.map((run) => run.mebibytes),
  'MiB',
  0,
  TARGETS.mebibytes,
);
