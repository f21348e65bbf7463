import { createHash } from 'node:crypto';
import { buffer } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { makeImage, QCOW2, qcow2, startImages } from './support.js';

let cloud;
let red;
beforeAll(async () => {
  cloud = await startImages();
  red = cloud.as('red');
});
afterAll(() => cloud.stop());

const ZEROS = Buffer.alloc(4096);

function badRequest(text) {
  return { status: 400, message: expect.stringContaining(text) };
}

test('an uploaded image is listed, resolves for a boot, opens for a host, and goes when deleted', async () => {
  const { id, self } = await makeImage(red, { min_disk: 1, min_ram: 64, os_distro: 'debian' }, ZEROS);
  expect((await red.ok('GET', '/v2/images')).images).toMatchObject([{ id, status: 'active' }]);
  expect(await cloud.resolve('red', id)).toEqual({
    id,
    format: 'raw',
    sizeBytes: 4096,
    virtualSizeBytes: 4096,
    sha512: createHash('sha512').update(ZEROS).digest('hex'),
    minDiskGb: 1,
    minRamMb: 64,
    properties: { os_distro: 'debian' },
  });
  const { stream, sizeBytes } = await cloud.module.boot.open(id);
  expect([await buffer(stream), sizeBytes]).toEqual([ZEROS, 4096]);

  await red.ok('DELETE', self);
  await expect(cloud.resolve('red', id)).rejects.toMatchObject(badRequest('Can not find requested image'));
  expect(await cloud.module.boot.open(id)).toBeUndefined();
  expect(cloud.filesOf(id)).toEqual([]);
});

test('a qcow2 boots with the size that its header gives', async () => {
  const { id } = await makeImage(red, QCOW2, qcow2());
  expect(await cloud.resolve('red', id)).toMatchObject({ format: 'qcow2', virtualSizeBytes: 2 ** 30 });
});

test("another project's image boots only if it is visible", async () => {
  const hidden = await makeImage(red, {}, ZEROS);
  const open = await makeImage(red, { visibility: 'community' }, ZEROS);
  await expect(cloud.resolve('blue', hidden.id)).rejects.toMatchObject(badRequest('could not be found'));
  expect(await cloud.resolve('blue', open.id)).toMatchObject({ id: open.id });
});

test('an image without data neither boots nor opens', async () => {
  const { id } = await makeImage(red);
  await expect(cloud.resolve('red', id)).rejects.toMatchObject(badRequest(`Image ${id} is not active.`));
  expect(await cloud.module.boot.open(id)).toBeUndefined();
});

test.each([
  ['a vmdk', { disk_format: 'vmdk' }, Buffer.from('KDMV'), 'its disk_format is vmdk'],
  [
    'an uninspected container',
    { disk_format: 'qcow2', container_format: 'ovf' },
    qcow2({ backingFileOffset: 512 }),
    'its container_format is ovf',
  ],
  ['a compressed file', {}, gzipSync(ZEROS), 'its data is gzip'],
])('%s is stored but never booted', async (_name, fields, bytes, reason) => {
  const { id } = await makeImage(red, fields, bytes);
  await expect(cloud.resolve('red', id)).rejects.toMatchObject(badRequest(reason));
});

test('a deactivated image neither boots nor opens until it is reactivated', async () => {
  const { id, self } = await makeImage(red, {}, ZEROS);
  await red.ok('POST', `${self}/actions/deactivate`);
  await expect(cloud.resolve('red', id)).rejects.toMatchObject(badRequest('is not active'));
  expect(await cloud.module.boot.open(id)).toBeUndefined();
  await red.ok('POST', `${self}/actions/reactivate`);
  expect(await cloud.resolve('red', id)).toMatchObject({ id });
});
