// Two QEMU drivers that copy, suspend and reshape guests, and fail at it. The guests are single boot sectors.
import { execFileSync } from 'node:child_process';
import { createWriteStream, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { pipeline } from 'node:stream/promises';
import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { splice } from '../../src/protocol/pipe.ts';
import { imageOf, nicOf, specOf } from '../agent/qemu/specs.js';
import { eventually, Lab } from './lab/lab.js';
import { changesFor } from './lab/network-state.js';
import { PipeRelay } from './lab/pipe-relay.js';
import { RemoteDriver } from './lab/remote-driver.js';

/** Prints x as it boots. For each key, it raises a digit, saves that on its disk and prints it. */
const COUNTER = [
  [0x31, 0xc0, 0x8e, 0xd8, 0x8e, 0xc0, 0xfb], // xor ax, ax; mov ds, ax; mov es, ax; sti
  [0xb0, 0x78], // mov al, 'x'
  [0xba, 0xf8, 0x03, 0xee], // print: mov dx, 0x3f8; out dx, al
  [0xf4, 0xba, 0xfd, 0x03, 0xec, 0xa8, 0x01, 0x74, 0xf7], // wait: hlt; mov dx, 0x3fd; in al, dx; test al, 1; jz wait
  [0xba, 0xf8, 0x03, 0xec, 0xfe, 0x06, 0x00, 0x7d], // mov dx, 0x3f8; in al, dx; inc byte [digit]
  [0xb8, 0x01, 0x03, 0xbb, 0x00, 0x7c, 0xb9, 0x01, 0x00, 0xba, 0x80, 0x00, 0xcd, 0x13], // write this sector back
  [0xa0, 0x00, 0x7d, 0xeb, 0xd8], // mov al, [digit]; jmp print
];
/** Echoes one key, and powers off. */
const QUITTER = [
  ...COUNTER.slice(0, 4),
  [0xba, 0xf8, 0x03, 0xec, 0xee], // mov dx, 0x3f8; in al, dx; out dx, al
  [0xba, 0x04, 0x06, 0xb8, 0x00, 0x20, 0xef, 0xf4, 0xeb, 0xfd], // write "off" to the ACPI control port; hlt for ever
];
const DIGIT_OFFSET = 0x100;
const GIB = 2 ** 30;
const TENANT = { segment: { type: 'vxlan', id: 7 } };

const lab = new Lab();
const [east, west] = [{ name: 'east' }, { name: 'west' }];
const specs = [];

function counterFrom(digit, program = COUNTER) {
  const disk = Buffer.alloc(2 ** 20);
  disk.set(program.flat());
  disk.write(String(digit), DIGIT_OFFSET);
  disk.set([0x55, 0xaa], 510);
  const image = imageOf(disk);
  writeFileSync(lab.path(image.id), disk);
  return image;
}

async function startDriver(host) {
  await host.driver?.kill();
  host.driver = new RemoteDriver(host.machine);
  host.call = (...words) => host.driver.call(...words);
  await host.call('open', { stateDir: lab.path(host.name), imageDir: lab.dir, accelerator: 'tcg' });
}

const guestsDir = (host) => path.join(lab.path(host.name), 'guests');
const fileOf = (host, spec, name) => path.join(guestsDir(host), spec.id, name);
const states = (spec) => Promise.all([east, west].map((host) => host.call('state', spec.id)));
const press = (host, spec) => host.call('press', spec.id);

function expectLog(host, spec, text) {
  return eventually(async () => expect(await host.call('consoleLog', spec.id)).toBe(text));
}

async function boot(host, spec) {
  const before = await host.call('consoleLog', spec.id);
  await host.call('start', spec);
  await expectLog(host, spec, `${before}x`);
}

/** A guest on `east` that has counted to 1. */
async function counting(overrides) {
  const spec = specOf({
    image: counterFrom(0),
    memoryMb: 32,
    rootDiskGb: 1,
    nics: [nicOf([], TENANT)],
    ...overrides,
  });
  specs.push(spec);
  for (const host of [east, west]) await host.driver.change(changesFor(spec.nics));
  await east.call('create', spec);
  await boot(east, spec);
  expect(await press(east, spec)).toBe('1');
  return spec;
}

/** Returns the failure of each half, if any. */
async function move(spec, { live = true, from = east, to = west, becomes = spec, handlers } = {}) {
  const relay = await PipeRelay.open(lab, handlers);
  const halves = [from.call('send', spec, live, relay.pipe), to.call('receive', becomes, live, relay.pipe)];
  const endings = await Promise.allSettled(halves);
  relay.close();
  return endings.map(({ reason }) => reason?.message);
}

const MOVED = [undefined, undefined];
const FAILED = [expect.any(String), expect.any(String)];

/** The digit on the guest's disk, as its snapshot has it. */
async function digitInSnapshot(host, spec) {
  const file = lab.path('snapshot.qcow2');
  let saved;
  const image = (socket) => {
    saved = pipeline(socket, createWriteStream(file));
  };
  const relay = await PipeRelay.open(lab, { image }, { alone: true });
  onTestFinished(() => relay.close());
  await host.call('snapshot', spec, relay.pipe);
  await saved;
  const info = JSON.parse(execFileSync('qemu-img', ['info', '--output=json', '-f', 'qcow2', file]));
  expect([info['virtual-size'], info['backing-filename']]).toEqual([spec.rootDiskGb * GIB, undefined]);
  expect(statSync(file).size).toBeLessThan(4 * 2 ** 20);
  execFileSync('qemu-img', ['dd', '-f', 'qcow2', `if=${file}`, `of=${file}.raw`, 'bs=512', 'count=1']);
  return readFileSync(`${file}.raw`, 'latin1')[DIGIT_OFFSET];
}

beforeAll(async () => {
  for (const host of [east, west]) host.machine = lab.addNamespace(host.name);
  await Promise.all([east, west].map(startDriver));
});

afterEach(async () => {
  for (const host of [east, west]) {
    for (const spec of specs) await host.call('destroy', spec);
    await host.driver.change({}, 0);
    expect([host.machine.pids().length, host.machine.linkNames()]).toEqual([1, ['lo']]);
    expect(readdirSync(guestsDir(host))).toEqual([]);
  }
  specs.length = 0;
});

afterAll(() => lab.close());

describe('a live move', () => {
  test('carries memory, disks, log and a deleted image, and the guest runs only when told to', async () => {
    const spec = await counting({ ephemeralDiskGb: 1, swapMb: 16 });
    rmSync(lab.path(spec.image.id));
    const [{ portId, macAddress }] = spec.nics;
    const port = { ...changesFor(spec.nics).ports[portId], security: { groupIds: [], addressPairs: [] } };
    await west.driver.change({ ports: { [portId]: port } });
    expect(await move(spec, { becomes: { ...spec, image: counterFrom(5) } })).toEqual(MOVED);
    expect(await states(spec)).toEqual(['paused', 'paused']);
    const ephemeral = fileOf(west, spec, 'ephemeral.raw');
    execFileSync('cmp', [ephemeral, fileOf(east, spec, 'ephemeral.raw')]);
    expect(statSync(ephemeral).blocks * 512).toBeLessThan(GIB / 16);
    await west.call('proceed', spec, false);
    // The guest itself sends nothing, so only its announcement can teach the bridge.
    await eventually(async () =>
      expect(await west.machine.run(['bridge', 'fdb'])).toContain(`${macAddress} dev tap`),
    );
    expect(await digitInSnapshot(west, spec)).toBe('1');
    expect(await press(west, spec)).toBe('2');
    await expectLog(west, spec, 'x12');

    await west.call('pause', spec);
    expect(await move(spec, { from: west, to: east })).toEqual(MOVED);
    await east.call('proceed', spec, true);
    expect(await digitInSnapshot(east, spec)).toBe('2');
    expect(await east.call('state', spec.id)).toBe('paused');
    await east.call('unpause', spec);
    expect(await press(east, spec)).toBe('3');
  });

  test('can be repeated or taken back after it has finished, or has been hurried', async () => {
    const spec = await counting();
    const memory = async (...ends) => {
      expect((await east.call('moveProgress', spec.id)).memory.remainingBytes).toBeGreaterThan(0);
      await east.call('finishMove', spec.id);
      expect(await states(spec)).toEqual(['paused', 'absent']);
      splice(...ends);
    };
    expect(await move(spec, { handlers: { 'disk-root': splice, memory } })).toEqual(MOVED);
    expect(await move(spec)).toEqual(MOVED);
    await west.call('destroy', spec);
    await east.call('proceed', spec, true);
    expect(await digitInSnapshot(east, spec)).toBe('1');
    await east.call('proceed', spec, false);
    expect(await press(east, spec)).toBe('2');
  });

  test('does not bring back to life a guest that powered off meanwhile', async () => {
    const spec = specOf({ image: counterFrom(0, QUITTER), memoryMb: 32, rootDiskGb: 1, nics: [] });
    specs.push(spec);
    await east.call('create', spec);
    await boot(east, spec);
    const memory = async (...ends) => {
      await press(east, spec);
      await eventually(async () => expect(await east.call('state', spec.id)).toBe('halted'));
      splice(...ends);
    };
    expect(await move(spec, { handlers: { memory } })).toEqual(FAILED);
    expect(await states(spec)).toEqual(['halted', 'absent']);
  });

  test('leaves the guest on its source, whatever breaks', async () => {
    const spec = await counting();
    const cut = (...ends) => ends.map((end) => end.destroy());
    /** Lets nothing through, and acts once the sender has begun to write. */
    const atFirstByte =
      (act) =>
      async (...ends) => {
        await Promise.race(ends.map((end) => new Promise((resolve) => end.once('readable', resolve))));
        await act();
        cut(...ends);
      };
    let restarted;
    const restart = (host) => () => {
      restarted = startDriver(host);
      return restarted;
    };
    const faults = [
      { control: cut },
      { 'disk-root': cut },
      { memory: cut },
      { memory: atFirstByte(() => east.call('abort')) },
      { memory: atFirstByte(() => process.kill(west.machine.qemuPids()[0], 'SIGKILL')) },
      { memory: atFirstByte(restart(east)) },
      { memory: atFirstByte(restart(west)) },
    ];
    for (const [index, handlers] of faults.entries()) {
      expect(await move(spec, { handlers }), `fault ${index}`).toEqual(FAILED);
      await restarted;
      await east.call('proceed', spec, false);
      expect(await states(spec)).toEqual(['running', 'absent']);
      expect(await press(east, spec)).toBe(String(index + 2));
    }
    expect(await move(spec)).toEqual(MOVED);
    await west.call('proceed', spec, false);
    expect(await digitInSnapshot(west, spec)).toBe('8');
  });

  test('keeps the processor that the guest booted with, and refuses one that cannot be had', async () => {
    const spec = await counting();
    const { cpu } = await east.call('describeHost');
    expect(cpu).toMatchObject({
      vendor: expect.any(String),
      features: expect.arrayContaining(['sse2', 'aes']),
    });
    const file = fileOf(east, spec, 'machine.json');
    const definition = JSON.parse(readFileSync(file));
    const pretend = (features) =>
      writeFileSync(
        file,
        JSON.stringify({ ...definition, processor: { ...definition.processor, features } }),
      );

    pretend([...cpu.features, 'amx-tile']);
    expect(await move(spec)).toEqual(Array(2).fill(expect.stringContaining('processor lacks amx-tile')));
    expect(await move({ ...spec, devices: ['0000:3b:00.0'] }, { becomes: spec })).toEqual(
      Array(2).fill(expect.stringContaining('PCI devices cannot be moved')),
    );
    pretend(cpu.features.filter((feature) => feature !== 'aes'));
    expect(await move(spec)).toEqual(MOVED);
    expect(readFileSync(`/proc/${west.machine.qemuPids()[0]}/cmdline`, 'utf8')).toContain('\0max,aes=off\0');
  });
});

describe('a cold move', () => {
  test('grows the disks, and leaves the source as it was', async () => {
    const spec = await counting({ ephemeralDiskGb: 1, swapMb: 16 });
    const larger = { ...spec, rootDiskGb: 2, ephemeralDiskGb: 3, swapMb: 8 };
    expect((await move(spec, { live: false }))[0]).toContain('is running, and must be off');
    await east.call('stop', spec, 0);
    expect(await move(spec, { live: false, becomes: { ...spec, ephemeralDiskGb: 0 } })).toEqual(FAILED);
    expect(await move(spec, { live: false, becomes: larger })).toEqual(MOVED);
    expect(await states(spec)).toEqual(['off', 'off']);
    const files = ['ephemeral.raw', 'swap.raw', 'root.qcow2'].map((name) =>
      statSync(fileOf(west, spec, name)),
    );
    expect(files.slice(0, 2).map(({ size }) => size)).toEqual([3 * GIB, 8 * 2 ** 20]);
    for (const { mode, blocks } of files) expect([mode & 0o077, blocks * 512 < GIB / 16]).toEqual([0, true]);
    await boot(west, larger);
    expect(await press(west, spec)).toBe('2');
    expect([await digitInSnapshot(west, larger), await digitInSnapshot(east, spec)]).toEqual(['2', '1']);
  });

  test('refuses a root disk that names another file', async () => {
    const spec = await counting();
    await east.call('stop', spec, 0);
    const settings = ['-o', `data_file=${lab.path('data')}`, fileOf(east, spec, 'root.qcow2'), '1G'];
    execFileSync('qemu-img', ['create', '-q', '-f', 'qcow2', ...settings]);
    expect(await move(spec, { live: false })).toEqual(
      Array(2).fill(expect.stringContaining('names a data file')),
    );
    expect(await states(spec)).toEqual(['off', 'absent']);
  });
});

describe('on one host', () => {
  test('a suspended guest outlasts its agent, and a stop drops its memory', async () => {
    const spec = await counting();
    await expect(east.call('suspend', { ...spec, devices: ['0000:3b:00.0'] })).rejects.toThrow('PCI devices');
    await expect(east.driver.callAndAbort(1, 'suspend', spec)).rejects.toThrow('aborted');
    expect(await press(east, spec)).toBe('2');
    await east.call('suspend', spec);
    await startDriver(east);
    await east.call('suspend', spec);
    expect([await east.call('state', spec.id), east.machine.qemuPids()]).toEqual(['suspended', []]);
    expect(await digitInSnapshot(east, spec)).toBe('2');
    await east.call('start', spec);
    expect(await press(east, spec)).toBe('3');
    await expectLog(east, spec, 'x123');

    await east.call('suspend', spec);
    await east.call('stop', spec, 60_000);
    await boot(east, spec);
  });

  test('a resize can be repeated, reverted and confirmed', async () => {
    const spec = await counting();
    const larger = { ...spec, rootDiskGb: 2, ephemeralDiskGb: 1, swapMb: 8 };
    const resizeAndCount = async () => {
      await east.call('stop', spec, 0);
      for (const _ of [1, 2]) await east.call('resize', larger);
      await boot(east, larger);
      expect(await press(east, spec)).toBe('2');
      await east.call('stop', larger, 0);
    };
    await resizeAndCount();
    for (const _ of [1, 2]) await east.call('revertResize', spec);
    expect(await digitInSnapshot(east, spec)).toBe('1');

    await resizeAndCount();
    await east.call('confirmResize', larger);
    await expect(east.call('resize', spec)).rejects.toThrow('root disk cannot shrink');
    await east.call('revertResize', larger);
    expect(await digitInSnapshot(east, larger)).toBe('2');
    const files = readdirSync(guestsDir(east), { recursive: true });
    expect(files.filter((file) => file.endsWith('root.qcow2'))).toHaveLength(1);
  });

  test('rescue and a failed rebuild leave the disk alone, and a rebuild replaces it', async () => {
    const spec = await counting();
    await east.call('stop', spec, 0);
    await east.call('rescue', spec, { image: counterFrom(4), adminPassword: 'secret' });
    await boot(east, spec);
    expect(await press(east, spec)).toBe('5');
    await east.call('stop', spec, 0);
    await east.call('unrescue', spec);
    await expect(
      east.call('rebuild', { ...spec, image: { ...counterFrom(7), sizeBytes: 1 } }),
    ).rejects.toThrow('longer');
    await boot(east, spec);
    expect(await press(east, spec)).toBe('2');
    await east.call('stop', spec, 0);
    await east.call('rebuild', { ...spec, image: counterFrom(7) });
    await boot(east, spec);
    expect(await press(east, spec)).toBe('8');
  });

  test('a paused guest takes a NIC, which moves with it, but cannot release one', async () => {
    const spec = await counting();
    const nics = [nicOf([], { segment: { type: 'vxlan', id: 8 } }), ...spec.nics];
    for (const host of [east, west]) await host.driver.change(changesFor(nics));
    await east.call('pause', spec);
    for (const _ of [1, 2]) await east.call('setNics', spec, nics);
    const diagnostics = await east.call('diagnostics', spec.id);
    expect(diagnostics.nics.map(({ macAddress }) => macAddress)).toEqual([
      nics[1].macAddress,
      nics[0].macAddress,
    ]);
    expect(diagnostics.disks).toMatchObject([{ name: 'vda', writtenBytes: 512 }, { name: 'vdb' }]);
    await expect(east.call('setNics', { ...spec, nics }, spec.nics)).rejects.toThrow(
      'paused guest cannot release',
    );
    expect(await move({ ...spec, nics })).toEqual(MOVED);
    await west.call('proceed', spec, false);
    expect(await press(west, spec)).toBe('2');
  });
});
