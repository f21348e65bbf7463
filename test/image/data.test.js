import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { statSync, symlinkSync, writeFileSync } from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { freshStorage } from '../support/storage.js';
import { makeImage, patch, refusal, startImages } from './support.js';

let cloud;
let admin;
beforeAll(async () => {
  cloud = await startImages();
  admin = cloud.admin;
});
afterAll(() => cloud.stop());

const PATIENCE = { timeout: 10_000, interval: 10 };
const BYTES = Buffer.concat([Buffer.alloc(512), randomBytes(3 * 2 ** 20)]);
const digest = (algorithm, bytes) => createHash(algorithm).update(bytes).digest('hex');

/** Sends the first bytes of an upload, and returns once the server has begun its file. */
async function beginUpload({ id, self }, headers = {}) {
  const request = http.request(`${admin.baseUrl}${self}/file`, {
    method: 'PUT',
    headers: { ...admin.headers, 'content-type': 'application/octet-stream', ...headers },
  });
  request.on('error', () => undefined);
  request.write('first ');
  await expect.poll(() => cloud.filesOf(id), PATIENCE).toEqual([`${id}.part`]);
  return {
    disconnect: () => request.destroy(),
    async finish(rest) {
      const [response] = await once(request.end(rest), 'response');
      return response.resume().statusCode;
    },
  };
}

async function expectFreshStart({ id, self }, server = cloud) {
  await expect.poll(async () => (await server.admin.ok('GET', self)).status, PATIENCE).toBe('queued');
  expect(server.filesOf(id)).toEqual([]);
  await server.admin.ok('PUT', `${self}/file`, Buffer.from('again'));
  expect(await server.admin.ok('GET', `${self}/file`)).toBe('again');
}

describe('upload', () => {
  test('the data is measured, kept private, and never replaced', async () => {
    const { id, self } = await makeImage(admin, {}, BYTES);
    expect(await admin.put(`${self}/file`, Buffer.from('other'))).toMatchObject(refusal(409));
    expect(await admin.ok('GET', self)).toMatchObject({
      status: 'active',
      size: BYTES.length,
      virtual_size: BYTES.length,
      checksum: digest('md5', BYTES),
      os_hash_algo: 'sha512',
      os_hash_value: digest('sha512', BYTES),
    });
    expect(statSync(cloud.directory).mode & 0o777).toBe(0o700);
    expect(statSync(path.join(cloud.directory, id)).mode & 0o777).toBe(0o600);
  });

  test.each([
    [400, 'disk_format', { disk_format: null }, {}],
    [415, 'media type', {}, { 'content-type': 'text/plain' }],
    [400, 'image stores', {}, { 'x-image-meta-store': 'fast' }],
    [400, 'x-openstack-image-size', {}, { 'x-openstack-image-size': 'big' }],
    [400, 'not the 10 bytes', {}, { 'x-openstack-image-size': '10' }],
    [413, '1 TiB', {}, { 'x-openstack-image-size': String(2 ** 41) }],
  ])('a %i names %s', async (status, text, fields, headers) => {
    const { id, self } = await makeImage(admin, fields);
    expect(await admin.put(`${self}/file`, BYTES, headers)).toMatchObject(refusal(status, text));
    expect([(await admin.ok('GET', self)).status, cloud.filesOf(id)]).toEqual(['queued', []]);
  });

  test('while it runs, the image has no data, takes no second upload, and keeps its format', async () => {
    const image = await makeImage(admin);
    const { self } = image;
    const upload = await beginUpload(image);
    expect((await admin.ok('GET', self)).status).toBe('saving');
    expect((await admin.get(`${self}/file`)).status).toBe(204);
    expect(await admin.put(`${self}/file`, Buffer.from('rival'))).toMatchObject(refusal(409, 'under way'));
    const replace = (field, value) => patch(admin, self, [{ op: 'replace', path: field, value }]);
    expect(await replace('/disk_format', 'qcow2')).toMatchObject(refusal(403));
    await replace('/name', 'renamed');

    expect(await upload.finish('second')).toBe(204);
    expect(await admin.ok('GET', `${self}/file`)).toBe('first second');
    expect((await admin.ok('GET', self)).name).toBe('renamed');
  });

  test('of parallel uploads, exactly one is kept', async () => {
    const { id, self } = await makeImage(admin);
    const bodies = ['a', 'b', 'c', 'd', 'e'].map((letter) => letter.repeat(100_000));
    const replies = await Promise.all(bodies.map((body) => admin.put(`${self}/file`, Buffer.from(body))));
    const statuses = replies.map(({ status }) => status);
    expect(statuses.toSorted()).toEqual([204, 409, 409, 409, 409]);
    expect(await admin.ok('GET', `${self}/file`)).toBe(bodies[statuses.indexOf(204)]);
    expect(cloud.filesOf(id)).toEqual([id]);
  });
});

describe('an upload that is cut off leaves nothing', () => {
  test.each([{}, { 'content-length': '1000' }])('the client disconnects (%o)', async (headers) => {
    const image = await makeImage(admin);
    (await beginUpload(image, headers)).disconnect();
    await expectFreshStart(image);
  });

  test('the body ends short of its declared size', async () => {
    const image = await makeImage(admin);
    const upload = await beginUpload(image, { 'x-openstack-image-size': '1000' });
    expect(await upload.finish()).toBe(400);
    await expectFreshStart(image);
  });

  test.each(['', 'more'])('the image is deleted, with "%s" still to come', async (rest) => {
    const image = await makeImage(admin);
    const upload = await beginUpload(image);
    await admin.ok('DELETE', image.self);
    expect(await upload.finish(rest)).toBe(410);
    expect(cloud.filesOf(image.id)).toEqual([]);
  });

  test('the disk is full', async () => {
    const logged = vi.spyOn(cloud.log, 'error').mockImplementationOnce(() => undefined);
    const image = await makeImage(admin);
    symlinkSync('/dev/full', path.join(cloud.directory, `${image.id}.part`));
    expect(await admin.put(`${image.self}/file`, BYTES)).toMatchObject(refusal(413, 'full'));
    expect(logged).toHaveBeenCalledOnce();
    await expectFreshStart(image);
  });

  test('the database is away when the upload ends', async () => {
    vi.spyOn(cloud.log, 'error').mockImplementationOnce(() => undefined);
    const image = await makeImage(admin);
    const upload = await beginUpload(image);
    const outage = vi.spyOn(cloud.db, 'write').mockRejectedValue(new Error('The database is away.'));
    expect(await upload.finish()).toBe(500);
    outage.mockRestore();
    await admin.ok('PUT', `${image.self}/file`, Buffer.from('again'));
    expect([await admin.ok('GET', `${image.self}/file`), cloud.filesOf(image.id)]).toEqual([
      'again',
      [image.id],
    ]);
  });

  test('the server dies, at any step', async () => {
    const storage = await freshStorage();
    const before = await startImages(storage);
    const kept = await makeImage(before.admin, {}, Buffer.from('kept'));
    const receiving = await makeImage(before.admin);
    const published = await makeImage(before.admin);
    const deleted = await makeImage(before.admin);
    await before.admin.ok('DELETE', deleted.self);
    await before.db.write((tx) => {
      return tx.kysely.updateTable('images').set({ status: 'saving' }).where('id', '!=', kept.id).execute();
    });
    for (const name of [`${receiving.id}.part`, published.id, deleted.id, 'stranger']) {
      writeFileSync(path.join(before.directory, name), 'left over');
    }
    await before.stop();

    const after = await startImages(storage);
    onTestFinished(() => after.stop().then(storage.remove));
    expect(after.filesOf('').sort()).toEqual([kept.id, 'stranger']);
    await expectFreshStart(receiving, after);
    await expectFreshStart(published, after);
    expect(await after.admin.ok('GET', `${kept.self}/file`)).toBe('kept');
  });
});

test('a commit whose reply is lost keeps its file', async () => {
  vi.spyOn(cloud.log, 'error').mockImplementationOnce(() => undefined);
  const image = await makeImage(admin);
  const upload = await beginUpload(image);
  const write = cloud.db.write.bind(cloud.db);
  vi.spyOn(cloud.db, 'write').mockImplementationOnce(async (body) => {
    await write(body);
    throw new Error('The connection was lost.');
  });
  expect(await upload.finish('second')).toBe(500);
  expect(await admin.ok('GET', `${image.self}/file`)).toBe('first second');
});

describe('download', () => {
  test('GET sends the bytes and their MD5, and HEAD only the headers', async () => {
    const { self } = await makeImage(admin, {}, BYTES);
    const whole = await admin.get(`${self}/file`);
    expect(whole.bytes.equals(BYTES)).toBe(true);
    for (const { headers } of [whole, await admin.request('HEAD', `${self}/file`)]) {
      expect(Object.fromEntries(headers)).toMatchObject({
        'content-type': 'application/octet-stream',
        'content-length': String(BYTES.length),
        'content-md5': digest('md5', BYTES),
      });
    }
  });

  test.each([
    ['bytes=2-4', '234', 'bytes 2-4/10'],
    ['bytes=0-0', '0', 'bytes 0-0/10'],
    ['bytes=7-', '789', 'bytes 7-9/10'],
    ['bytes=8-99999999999999999999', '89', 'bytes 8-9/10'],
    ['bytes=-2', '89', 'bytes 8-9/10'],
    ['bytes=-20', '0123456789', 'bytes 0-9/10'],
  ])('Range: %s', async (range, part, contentRange) => {
    const { self } = await makeImage(admin, {}, Buffer.from('0123456789'));
    const { status, body, headers } = await admin.get(`${self}/file`, { range });
    expect([status, body, headers.get('content-range')]).toEqual([206, part, contentRange]);
  });

  test.each([
    ['bytes=10-', 416],
    ['bytes=5-2', 416],
    ['bytes=-0', 416],
    ['bytes=0-1,4-5', 400],
    ['lines=1-2', 400],
  ])('Range: %s is refused', async (range, status) => {
    const { self } = await makeImage(admin, {}, Buffer.from('0123456789'));
    expect(await admin.get(`${self}/file`, { range })).toMatchObject(refusal(status));
  });
});
