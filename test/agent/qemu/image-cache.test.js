import { mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { PassThrough, Readable } from 'node:stream';
import { expect, test, vi } from 'vitest';
import { ImageCache } from '../../../src/agent/qemu/disks/image-cache.ts';
import { scratchDir } from './scratch.js';
import { imageOf } from './specs.js';

const BYTES = Buffer.from('the bytes of an image');
const IMAGE = imageOf(BYTES);
const HOUR_MS = 3600_000;

async function openCache(stream = () => Readable.from([BYTES]), check = async () => {}) {
  const dir = scratchDir();
  const images = path.join(dir, 'images');
  mkdirSync(images);
  writeFileSync(path.join(images, 'berth-11111111-1111-4111-8111-111111111111.partial'), 'half');
  const source = vi.fn(async () => stream());
  const cache = await ImageCache.open(images, source, check);
  const link = async (name, signal = new AbortController().signal, image = IMAGE) => {
    await cache.link(image, path.join(dir, name), signal);
    return path.join(dir, name);
  };
  return { cache, source, link, cached: () => readdirSync(images) };
}

test('parallel and later guests share one download, which none can change', async () => {
  const { source, link, cached } = await openCache();
  const files = [...(await Promise.all([link('a'), link('b')])), await link('c')];
  for (const file of files) expect(readFileSync(file)).toEqual(BYTES);
  expect(statSync(files[0]).mode & 0o222).toBe(0);
  expect(source).toHaveBeenCalledOnce();
  expect(cached()).toHaveLength(1);
});

test.each([
  ['only 3 of its 21 bytes arrived', BYTES.subarray(0, 3)],
  ['it is longer than its 21 bytes', Buffer.concat([BYTES, BYTES])],
  ['its checksum is wrong', Buffer.alloc(BYTES.length)],
])('a download is dropped, and tried again by the next guest, when %s', async (reason, bad) => {
  const deliveries = [bad, BYTES];
  const { link, cached } = await openCache(() => Readable.from([deliveries.shift()]));
  await expect(link('a')).rejects.toThrow(`Image ${IMAGE.id} cannot be used: ${reason}`);
  expect(cached()).toEqual([]);
  expect(readFileSync(await link('a'))).toEqual(BYTES);
});

test('an image that fails its check is not kept', async () => {
  const { link, cached } = await openCache(undefined, () => Promise.reject(new Error('it is encrypted')));
  await expect(link('a')).rejects.toThrow('it is encrypted');
  expect(cached()).toEqual([]);
});

test('a checksum cannot name a path', async () => {
  const { link } = await openCache();
  await expect(link('a', undefined, { ...IMAGE, sha512: '../a' })).rejects.toThrow('no usable checksum');
});

test('a guest that gives up does not end the download for another', async () => {
  const stream = new PassThrough();
  const { source, link } = await openCache(() => stream);
  const impatient = new AbortController();
  const [first, second] = [link('a', impatient.signal), link('b')];
  await vi.waitFor(() => expect(stream.listenerCount('readable')).toBe(1));
  impatient.abort(new Error('deleted'));
  await expect(first).rejects.toThrow('deleted');
  stream.end(BYTES);
  expect(readFileSync(await second)).toEqual(BYTES);
  expect(source).toHaveBeenCalledOnce();
});

test('a download ends when its last guest gives up', async () => {
  const stream = new PassThrough();
  const { link, cached } = await openCache(() => stream);
  const controller = new AbortController();
  const linking = link('a', controller.signal);
  await vi.waitFor(() => expect(cached()).toHaveLength(1));
  controller.abort(new Error('deleted'));
  await expect(linking).rejects.toThrow('deleted');
  await vi.waitFor(() => expect([stream.destroyed, cached()]).toEqual([true, []]));
});

test('an image is removed only after a day without a guest', async () => {
  const { cache, link, cached } = await openCache();
  const base = await link('a');
  await cache.sweep(Date.now() + 1000 * HOUR_MS);
  rmSync(base);
  await cache.sweep(Date.now() + 23 * HOUR_MS);
  expect(cached()).toHaveLength(1);
  await cache.sweep(Date.now() + 25 * HOUR_MS);
  expect(cached()).toEqual([]);
});

test('files that the cache did not make stay, however old', async () => {
  const dir = scratchDir();
  const strangers = ['11111111-1111-4111-8111-111111111111', 'debian.qcow2', 'upload.partial'];
  for (const name of strangers) writeFileSync(path.join(dir, name), 'precious');
  const cache = await ImageCache.open(dir, vi.fn(), vi.fn());
  await cache.sweep(Date.now() + 1000 * HOUR_MS);
  expect(readdirSync(dir).sort()).toEqual(strangers);
});
