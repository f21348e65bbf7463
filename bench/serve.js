// Runs `berth serve` for a benchmark. Linux only, because memory comes from /proc.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { parse } from 'yaml';

const BERTH = fileURLToPath(new URL('../bin/berth.js', import.meta.url));
const IDLE_MS = 3000;
/** Linux counts a process's time in hundredths of a second. */
const TICK_MS = 10;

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

function mebibytesOf(child, field) {
  const status = readFileSync(`/proc/${child.pid}/status`, 'utf8');
  const [, kibibytes] = new RegExp(`${field}:\\s+(\\d+)`).exec(status);
  return kibibytes / 1024;
}

/** Of all its threads, in the program and in the kernel. */
function cpuMsOf(child) {
  const afterName = readFileSync(`/proc/${child.pid}/stat`, 'utf8').split(') ').at(-1);
  const [user, system] = afterName.split(' ').slice(11, 13).map(Number);
  return (user + system) * TICK_MS;
}

export async function withDataDir(use) {
  const dataDir = mkdtempSync(path.join(tmpdir(), 'berth-bench-'));
  try {
    return await use(dataDir);
  } finally {
    rmSync(dataDir, { recursive: true });
  }
}

export function adminPasswordIn(dataDir) {
  return parse(readFileSync(path.join(dataDir, 'clouds.yaml'), 'utf8')).clouds.berth.auth.password;
}

/**
 * Serves while `use({ origin, seconds, mebibytes, peakMebibytes, cpuMs })` runs. `seconds` is how long it took to be
 * healthy. The server gets the benchmark's own options for Node.js, so `node --cpu-prof bench/…` profiles it too.
 */
export async function withServer(dataDir, options, use) {
  const address = `127.0.0.1:${await freePort()}`;
  const args = [...process.execArgv, BERTH, 'serve', '--listen', address, '--data-dir', dataDir, ...options];
  const began = performance.now();
  // No BERTH_ variable gets through, so that a benchmark never opens a real database.
  const child = spawn(process.execPath, args, { env: {}, stdio: ['ignore', 'ignore', 'inherit'] });
  const ended = once(child, 'exit');
  try {
    await untilHealthy(child, address);
    const seconds = (performance.now() - began) / 1000;
    return await use({
      origin: `http://${address}`,
      seconds,
      mebibytes: () => mebibytesOf(child, 'VmRSS'),
      peakMebibytes: () => mebibytesOf(child, 'VmHWM'),
      cpuMs: () => cpuMsOf(child),
    });
  } finally {
    child.kill();
    await ended;
  }
}

/** The time from a start to a healthy answer, and the memory in use once the server is idle. */
export function measureStart(dataDir, options) {
  return withServer(dataDir, options, async ({ seconds, mebibytes }) => {
    await delay(IDLE_MS);
    return { seconds, mebibytes: mebibytes() };
  });
}
