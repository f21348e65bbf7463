import { statSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { CONSOLE_BYTES, ConsoleLog } from '../../../src/agent/qemu/machine/console-log.ts';
import { scratchDir } from './scratch.js';

const monitorHolding = (output) => ({ execute: async () => Buffer.from(output).toString('base64') });

test('output is kept in order, also around a failure and inside a character', async () => {
  const log = new ConsoleLog(path.join(scratchDir(), 'log'));
  expect(await log.read()).toBe('');
  const bytes = Buffer.from('héllo');
  const broken = { execute: () => Promise.reject(new Error('gone')) };
  const monitors = [monitorHolding(bytes.subarray(0, 2)), broken, monitorHolding(bytes.subarray(2))];
  await Promise.allSettled(monitors.map((monitor) => log.collect(monitor)));
  expect(await log.read()).toBe('héllo');
});

test('the file and the reply stay bounded, and keep the newest output', async () => {
  const file = path.join(scratchDir(), 'log');
  const log = new ConsoleLog(file);
  for (const letter of 'abcde') {
    await log.collect(monitorHolding(letter.repeat(CONSOLE_BYTES - 1)));
    expect(statSync(file).size).toBeLessThanOrEqual(2 * CONSOLE_BYTES);
  }
  expect(await log.read()).toBe(`d${'e'.repeat(CONSOLE_BYTES - 1)}`);
});
