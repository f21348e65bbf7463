// The ways of some BMCs that ipmi_sim cannot show. A script stands in for ipmitool, and prints what it would.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { BmcRefusal } from '../../src/baremetal/bmc/bmc.ts';
import { BMC_DRIVERS } from '../../src/baremetal/bmc/index.ts';

const { signal } = new AbortController();
const bmc = BMC_DRIVERS.ipmi.open({ ipmi_address: '127.0.0.1', ipmi_cipher_suite: 3 });
const fails = (words) => `printf '${words}\\n' >&2; exit 1`;

let dir;
beforeEach(() => {
  dir = mkdtempSync(path.join(tmpdir(), 'berth-ipmitool-'));
  vi.stubEnv('PATH', dir);
});
afterEach(() => {
  vi.unstubAllEnvs();
  rmSync(dir, { recursive: true });
});

/** Takes a line of shell for each ending of a command. Any other command succeeds. */
function answer(answers) {
  const cases = Object.entries(answers).map(([ending, line]) => `*'${ending}') ${line} ;;`);
  const script = ['#!/bin/sh', `echo "$*" >${dir}/last`, 'case "$*" in', ...cases, 'esac'];
  writeFileSync(path.join(dir, 'ipmitool'), script.join('\n'), { mode: 0o755 });
}

const lastCommand = () => readFileSync(path.join(dir, 'last'), 'utf8');

test.each([
  ['Supermicro', '7c 2a 00', '0xe0 0x24'],
  ['another vendor', 'a2 02 00', '0xe0 0x08'],
])('a UEFI disk has the code that %s expects', async (_, manufacturer, flags) => {
  answer({ 'raw 0x06 0x01': `echo ' 20 01 03 45 02 bf ${manufacturer} 37 09'` });
  await bmc.setBootDevice({ device: 'disk', persistent: true }, 'uefi', signal);
  expect(lastCommand()).toContain(`0x05 ${flags}`);
});

test('with no mode given, that of the flags stays, also where the boot timeout cannot be set', async () => {
  answer({
    '0x09 0x05 0x00 0x00': "echo ' 01 05 e0 24 00 00 00'",
    '0x08 0x03 0x08': fails(
      'Unable to send RAW command (channel=0x0 netfn=0x0 lun=0x0 cmd=0x8 rsp=0x80): Unknown',
    ),
  });
  expect(await bmc.readBootDevice(signal)).toEqual({ device: 'disk', persistent: true });
  await bmc.setBootDevice({ device: 'pxe', persistent: false }, undefined, signal);
  expect(lastCommand()).toContain('0x05 0xa0 0x04');
});

test('a refusal to switch counts only if the power is not as asked', async () => {
  const refuse = fails('Set Chassis Power Control failed: Command not supported in present state');
  answer({ 'power off': refuse, 'power on': refuse, 'power status': 'echo Chassis Power is off' });
  await bmc.switchPower('power off', signal);
  await expect(bmc.switchPower('power on', signal)).rejects.toBeInstanceOf(BmcRefusal);
});

test.each([
  ['Set Chassis Power Control to Up/On failed: Node busy', 'Node busy'],
  ['Unable to set Chassis Power Control to Up/On', 'did not carry out'],
  [
    'Error in open session response message : insufficient resources for session\\nUnable to establish',
    'is busy',
  ],
])('"%s" is worth another try', async (complaint, words) => {
  answer({ 'power on': fails(complaint) });
  const error = await bmc.switchPower('power on', signal).catch((thrown) => thrown);
  expect([error.message, error instanceof BmcRefusal]).toEqual([expect.stringContaining(words), false]);
});

test('a missing ipmitool is named', async () => {
  await expect(bmc.readPower(signal)).rejects.toThrow('ipmitool is not installed');
  await expect(bmc.openConsole(signal)).rejects.toThrow('ipmitool is not installed');
});
