import { expect, test } from 'vitest';
import { defaultsFor } from '../../../src/agent/qemu/definition.ts';
import { featuresToHide } from '../../../src/agent/qemu/host/processor.ts';
import { guestArguments } from '../../../src/agent/qemu/machine/command-line.ts';
import { drivesOf } from '../../../src/agent/qemu/machine/drives.ts';
import { assignSlots } from '../../../src/agent/qemu/machine/slots.ts';
import { imageOf, nicOf, specOf } from './specs.js';

function valuesOf(option, spec, overrides) {
  const args = argumentsFor(spec, overrides);
  return args.filter((_, index) => args[index - 1] === option);
}

function argumentsFor(spec, overrides = {}) {
  const guest = { ...defaultsFor(spec), machineType: 'pc-i440fx-7.2', accelerator: 'kvm', ...overrides };
  const drives = new Map(drivesOf(spec, guest).map((drive, index) => [drive, 6 + index]));
  const taps = new Map(spec.nics.map((nic, index) => [nic, 20 + index]));
  return guestArguments(spec, guest, { monitor: 3, serial: 4, consoleLog: 5, drives, taps });
}

const GPUS = ['0000:3b:00.0', '0000:5e:00.1'];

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
  [{ nics: Array.from({ length: 23 }, () => nicOf([])), devices: GPUS }, 'at most 24'],
  [{ devices: ['0000:3b:00.0,romfile=x'] }, 'PCI address'],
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

test('PCI devices fill the slots from the last, whatever NICs the guest has', () => {
  for (const nics of [[], Array.from({ length: 22 }, () => nicOf([]))]) {
    const devices = valuesOf('-device', specOf({ nics, devices: GPUS }));
    expect(devices.filter((device) => device.startsWith('vfio-pci'))).toEqual([
      'vfio-pci,host=0000:3b:00.0,addr=0x1f',
      'vfio-pci,host=0000:5e:00.1,addr=0x1e',
    ]);
    expect(new Set(devices.map((device) => /addr=(\w+)/.exec(device)[1])).size).toBe(devices.length);
  }
});

test('a NIC keeps its slot, unless a device needs it, and a new one takes the first that is free', () => {
  const nics = ['new', 'second', 'last'].map((portId) => ({ portId }));
  const known = { gone: 8, second: 9, last: 31 };
  expect(assignSlots({ nics }, known)).toEqual({ new: 8, second: 9, last: 31 });
  expect(assignSlots({ nics, devices: GPUS }, known)).toEqual({ new: 8, second: 9, last: 10 });
});

test('a guest that arrives gets the processor that it booted with, or is refused', () => {
  const guest = { accelerator: 'kvm', vendor: 'GenuineIntel', features: ['avx', 'sse2'] };
  const richer = { ...guest, features: ['avx', 'avx2', 'sse2', 'sse4.1'] };
  const incoming = { hiddenFeatures: featuresToHide(richer, guest) };
  expect(valuesOf('-cpu', specOf(), { incoming })).toEqual(['host,avx2=off,sse4.1=off']);
  expect(() => featuresToHide(guest, richer)).toThrow('lacks avx2, sse4.1');
  expect(() => featuresToHide({ ...richer, vendor: 'AuthenticAMD' }, guest)).toThrow(
    'is GenuineIntel under kvm',
  );
  expect(() => featuresToHide({ ...richer, accelerator: 'tcg' }, guest)).toThrow('is GenuineIntel under tcg');
});
