import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';
import { ADMIN_PASSWORD } from './cloud.js';

export const BERTH = fileURLToPath(new URL('../../bin/berth.js', import.meta.url));

/** This environment, without the settings of whoever runs the tests. */
export function cleanEnvironment(extra = {}) {
  const kept = Object.entries(process.env).filter(([name]) => !/^(BERTH_|OS_)|_proxy$/i.test(name));
  return { ...Object.fromEntries(kept), ...extra };
}

/** Starts a program in a process group of its own, which is killed when the test ends. */
export function launch(program, args, options = {}) {
  const child = spawn(program, args, { ...options, env: cleanEnvironment(options.env), detached: true });
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) {
    child[name].on('data', (chunk) => {
      output[name] += chunk;
    });
  }
  const ended = once(child, 'close').then(([status]) => ({ status, ...output }));
  const kill = (signal = 'SIGKILL') => {
    if (child.exitCode === null && child.signalCode === null) process.kill(-child.pid, signal);
    return ended;
  };
  onTestFinished(() => kill());

  const printed = (pattern) =>
    new Promise((resolve, reject) => {
      const look = () => pattern.test(output.stdout) && resolve(pattern.exec(output.stdout));
      child.stdout.on('data', look);
      ended.then(() => reject(new Error(`It ended without printing ${pattern}: ${output.stderr}`)), reject);
      look();
    });
  return { ended, kill, printed, output };
}

export function runBerth(args, env, cwd) {
  return launch(process.execPath, [BERTH, ...args], { env, cwd }).ended;
}

/** `berth serve` as a process of its own, once it is serving. */
export async function serve({ dataDir, database }, args = [], env = {}) {
  const settings = {
    BERTH_LISTEN: '127.0.0.1:0',
    BERTH_ADMIN_PASSWORD: ADMIN_PASSWORD,
    BERTH_DATABASE: database ?? '',
  };
  const server = launch(process.execPath, [BERTH, 'serve', '--data-dir', dataDir, ...args], {
    env: { ...settings, ...env },
  });
  const [, origin] = await server.printed(/serving on (\S+)\n/);
  return { ...server, origin };
}
