import { readdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { scratchDir } from '../agent/qemu/scratch.js';
import { callBerth } from '../support/in-process.js';

const AGENT = ['agent', '--server', 'http://127.0.0.1:1', '--state-dir', 'state'];
const ONE_TIME = [...AGENT, '--one-time-device', 'ffff:ff:1f.7'];

test.each([
  [['serve', '--device-alias', 'gpu'], "'gpu' is not NAME=VENDOR:PRODUCT"],
  [['serve', '--device-alias', 'gpu=10de:2330,gpu=10de:20b0'], 'gpu is defined twice'],
  [['serve', '--scheduling', 'random'], "'random' is not one of spread, pack"],
  [['serve', '--simulate', 'devices=1'], 'devices need hosts=N'],
  [['serve', '--simulate', 'hosts=1,devices=101'], 'devices is at most 100'],
  [[...AGENT, '--device', '3b:00'], "Bad --device: '3b:00' is neither a PCI address"],
  [[...AGENT, '--resume-wait', '1.5'], "'1.5' is not a whole number of seconds"],
  [[...AGENT, '--clean-command', 'file'], '--clean-command needs --one-time-device'],
  [[...AGENT, '--clean-timeout', '5'], '--clean-timeout needs --clean-command'],
  [[...ONE_TIME, '--clean-command', 'file'], 'is not an executable file'],
  [[...ONE_TIME, '--clean-command', '.'], 'is not an executable file'],
  [[...ONE_TIME, '--clean-command', 'file', '--clean-timeout', '0'], 'from 1 to 86400'],
  [ONE_TIME, 'This host has no PCI device at ffff:ff:1f.7.'],
])('%j ends with one line and makes nothing', async (args, message) => {
  const cwd = scratchDir();
  writeFileSync(path.join(cwd, 'file'), '');
  const { status, stderr } = await callBerth(args, { BERTH_LISTEN: '127.0.0.1:0' }, cwd);
  expect({ status, left: readdirSync(cwd) }).toEqual({ status: 1, left: ['file'] });
  expect(stderr).toMatch(/^berth: [^\n]+\n$/);
  expect(stderr).toContain(message);
});
