// Holds the inspection of uploads to files that the real qemu-img makes.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { makeImage, refusal, startImages } from '../image/support.js';

const SECRET = '--object secret,id=key,data=test';

let cloud;
let directory;
beforeAll(async () => {
  cloud = await startImages();
  directory = mkdtempSync(path.join(tmpdir(), 'berth-formats-'));
  writeFileSync(path.join(directory, 'base'), Buffer.alloc(2 ** 20, 'sector'));
});
afterAll(async () => {
  await cloud.stop();
  rmSync(directory, { recursive: true, force: true });
});

function qemuImg(command) {
  return execFileSync('qemu-img', command.split(' '), { cwd: directory, encoding: 'utf8' });
}

/** The command must write the file `disk`. */
function made(command) {
  const disk = path.join(directory, 'disk');
  rmSync(disk, { force: true });
  qemuImg(command);
  return readFileSync(disk);
}

async function upload(format, bytes) {
  const { id, self } = await makeImage(cloud.as('red'), { disk_format: format });
  return { id, ...(await cloud.as('red').put(`${self}/file`, bytes)) };
}

test.each([
  ['raw', 'create -f raw disk 1M'],
  ['qcow2', 'create -f qcow2 disk 0'],
  ['qcow2', 'create -f qcow2 disk 10G'],
  ['qcow2', 'create -f qcow2 disk 64T'],
  ['qcow2', 'create -f qcow2 -o compat=0.10 disk 1G'],
  ['qcow2', 'create -f qcow2 -o cluster_size=512 disk 100M'],
  ['qcow2', 'create -f qcow2 -o cluster_size=2M disk 1G'],
  ['qcow2', 'create -f qcow2 -o extended_l2=on,lazy_refcounts=on disk 3G'],
  ['qcow2', 'create -f qcow2 -o preallocation=metadata disk 8M'],
  ['qcow2', 'convert -f raw -O qcow2 -c base disk'],
  ['qcow2', 'convert -f raw -O qcow2 -c -o compression_type=zstd base disk'],
])('a %s from "%s" boots at the size that qemu-img reports', async (format, command) => {
  const { id, status } = await upload(format, made(command));
  expect(status).toBe(204);
  const info = JSON.parse(qemuImg(`info -f ${format} --output json disk`));
  expect(await cloud.resolve('red', id)).toMatchObject({ format, virtualSizeBytes: info['virtual-size'] });
});

test.each([
  ['backing file', '-b base -F raw disk'],
  ['backing file', '-b base -F raw -o compat=0.10 disk'],
  ['external data file', '-o data_file=outside disk 1M'],
  ['external data file', '-o data_file=outside,data_file_raw=on disk 1M'],
  ['encrypted', `${SECRET} -o encrypt.format=aes,encrypt.key-secret=key disk 1M`],
  ['over 64 TiB', 'disk 65T'],
])('a qcow2 is refused: %s, from "%s"', async (reason, options) => {
  expect(await upload('qcow2', made(`create -f qcow2 ${options}`))).toMatchObject(refusal(415, reason));
});

test('an overlay is accepted once it no longer names its backing file', async () => {
  made('create -f qcow2 -b base -F raw disk');
  execFileSync('qemu-img', ['rebase', '-f', 'qcow2', '-b', '', 'disk'], { cwd: directory });
  expect((await upload('qcow2', readFileSync(path.join(directory, 'disk')))).status).toBe(204);
});

test.each([
  ['qcow', '-f qcow'],
  ['qed', '-f qed'],
])('%s is refused as raw and as qcow2', async (format, options) => {
  const bytes = made(`create ${options} disk 1M`);
  expect(await upload('raw', bytes)).toMatchObject(refusal(415, `The data is ${format},`));
  expect(await upload('qcow2', bytes)).toMatchObject(refusal(415, `The data is ${format},`));
});

test.each([
  ['vmdk', '-f vmdk'],
  ['vmdk', '-f vmdk -o subformat=streamOptimized'],
  ['vmdk', '-f vmdk -o subformat=monolithicFlat'],
  ['vhd', '-f vpc'],
  ['vhd', '-f vpc -o subformat=fixed'],
  ['vhdx', '-f vhdx'],
  ['vdi', '-f vdi'],
  ['ploop', '-f parallels'],
])('%s from "%s" is stored only as itself, and never booted', async (format, options) => {
  const bytes = made(`create ${options} disk 1M`);
  expect(await upload('raw', bytes)).toMatchObject(refusal(415, `--disk-format ${format}.`));
  const { id, status } = await upload(format, bytes);
  expect(status).toBe(204);
  await expect(cloud.resolve('red', id)).rejects.toThrow('boots only raw and qcow2');
});
