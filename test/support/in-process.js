import { format } from 'node:util';
import { vi } from 'vitest';
import { main } from '../../src/cli/index.ts';
import { cleanEnvironment } from './command.js';

class Exit {
  constructor(status) {
    this.status = status;
  }
}

function replaceEnvironment(variables) {
  for (const name of Object.keys(process.env)) delete process.env[name];
  Object.assign(process.env, variables);
}

/** Sends what this process prints to `output`, and returns the spies that do it. */
function capture(output) {
  const writeTo = (name) => (text, done) => {
    output[name] += text;
    done?.();
    return true;
  };
  const printTo =
    (name) =>
    (...args) =>
      writeTo(name)(`${format(...args)}\n`);
  return [
    vi.spyOn(process.stdout, 'write').mockImplementation(writeTo('stdout')),
    vi.spyOn(process.stderr, 'write').mockImplementation(writeTo('stderr')),
    vi.spyOn(console, 'log').mockImplementation(printTo('stdout')),
    vi.spyOn(console, 'warn').mockImplementation(printTo('stderr')),
    vi.spyOn(console, 'error').mockImplementation(printTo('stderr')),
    vi.spyOn(process, 'emitWarning').mockImplementation(printTo('stderr')),
  ];
}

let isRunning = false;

/**
 * Like `runBerth`, without the seconds that a new process takes to load the program. It is for one command at a time,
 * which ends by itself. The JSON log is not in `stderr`.
 */
export async function callBerth(args, env, cwd = process.cwd()) {
  if (isRunning) throw new Error('Another command is still running in this process.');
  isRunning = true;
  const before = { env: { ...process.env }, cwd: process.cwd() };
  const output = { stdout: '', stderr: '' };
  const exit = vi.spyOn(process, 'exit').mockImplementation((status) => {
    throw new Exit(status);
  });
  const spies = [exit, ...capture(output)];
  try {
    replaceEnvironment(cleanEnvironment(env));
    process.chdir(cwd);
    await main([process.execPath, 'berth', ...args]);
    return { status: Number(process.exitCode ?? 0), ...output };
  } catch (error) {
    if (error instanceof Exit) return { status: error.status, ...output };
    throw error;
  } finally {
    for (const spy of spies) spy.mockRestore();
    process.exitCode = undefined;
    process.chdir(before.cwd);
    replaceEnvironment(before.env);
    isRunning = false;
  }
}
