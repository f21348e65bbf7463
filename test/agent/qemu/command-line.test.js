import { expect, test } from 'vitest';
import { disksOf } from '../../../src/agent/qemu/disks/guest-disks.ts';
import { guestArguments } from '../../../src/agent/qemu/machine/command-line.ts';
import { imageOf, nicOf, specOf } from './specs.js';

function valuesOf(option, spec) {
  const args = argumentsFor(spec);
  return args.filter((_, index) => args[index - 1] === option);
}

function argumentsFor(spec) {
  const disks = new Map(disksOf(spec).map((name, index) => [name, 4 + index]));
  const taps = spec.nics.map((_, index) => 10 + index);
  return guestArguments(spec, 'pc-i440fx-7.2', 'kvm', { monitor: 3, disks, taps });
}

test('nothing that a user typed reaches QEMU', () => {
  const typed = 'typed,file=x';
  const spec = specOf({
    name: typed,
    hostname: typed,
    availabilityZone: typed,
    adminPassword: typed,
    metadata: { [typed]: typed },
    keys: [{ name: typed, type: 'ssh', data: typed }],
    nics: [nicOf([], { segment: { type: 'flat', physicalNetwork: typed } })],
  });
  expect(argumentsFor(spec).join(' ')).not.toContain('typed');
});

test.each([
  [{ nics: [nicOf([], { macAddress: 'fa:16:3e:00:00:01,romfile=x' })] }, 'MAC address'],
  [{ memoryMb: '128,slots=1' }, 'whole numbers'],
  [{ nics: Array.from({ length: 25 }, () => nicOf([])) }, 'at most 24'],
])('impossible hardware is refused (%#)', (overrides, reason) => {
  expect(() => argumentsFor(specOf(overrides))).toThrow(reason);
});

test('a device keeps its slot whatever else the guest has', () => {
  const small = specOf({ nics: [nicOf([])] });
  const large = { ...small, ephemeralDiskGb: 1, swapMb: 1, nics: [...small.nics, nicOf([])] };
  const devices = valuesOf('-device', large);
  expect(devices).toEqual(expect.arrayContaining(valuesOf('-device', small)));
  expect(new Set(devices.map((device) => /addr=(\w+)/.exec(device)[1])).size).toBe(devices.length);
});

test('the base image is read-only, in its declared format, with no backing file', () => {
  const baseOf = (format) => JSON.parse(valuesOf('-blockdev', specOf({ image: imageOf('', format) }))[0]);
  expect(baseOf('raw')).toMatchObject({ driver: 'raw', 'read-only': true });
  expect(baseOf('qcow2')).toMatchObject({ driver: 'qcow2', 'read-only': true, backing: null });
});
