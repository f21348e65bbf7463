import { readdirSync } from 'node:fs';
import path from 'node:path';
import { expect } from 'vitest';
import { createImages, imageMigrations } from '../../src/image/index.ts';
import { startModule } from '../support/module.js';

export const RAW = { disk_format: 'raw', container_format: 'bare' };
export const QCOW2 = { disk_format: 'qcow2', container_format: 'bare' };

async function create(platform) {
  const images = createImages(platform);
  await images.start();
  return images;
}

export async function startImages(storage) {
  const cloud = await startModule([imageMigrations], create, storage);
  const directory = path.join(cloud.dataDir, 'images');
  return {
    ...cloud,
    directory,
    filesOf: (id) => readdirSync(directory).filter((name) => name.startsWith(id)),
    /** What compute would be told about booting the image in that project. */
    resolve(projectId, id) {
      const caller = { userId: 'user', scope: 'project', projectId, roles: new Set(['member', 'reader']) };
      return cloud.db.write((tx) => cloud.module.boot.resolve(tx, caller, id));
    },
  };
}

/** Returns the image's id and path. With bytes, it is active. */
export async function makeImage(client, fields = {}, bytes = undefined) {
  const { id, self } = await client.ok('POST', '/v2/images', { ...RAW, ...fields });
  if (bytes) await client.ok('PUT', `${self}/file`, bytes);
  return { id, self };
}

/** A minimal qcow2 of 1 GiB with 64 KiB clusters. Each option spoils or varies one field. */
export function qcow2({
  version = 3,
  backingFileOffset = 0,
  clusterBits = 16,
  virtualSize = 2 ** 30,
  encryption = 0,
  l1Entries = 2,
  features = 0n,
  headerLength = version === 2 ? 72 : 104,
  extensions = [],
} = {}) {
  const bytes = Buffer.alloc(4 * 65536);
  bytes.write('QFI\xfb', 'latin1');
  bytes.writeUInt32BE(version, 4);
  bytes.writeBigUInt64BE(BigInt(backingFileOffset), 8);
  bytes.writeUInt32BE(clusterBits, 20);
  bytes.writeBigUInt64BE(BigInt(virtualSize), 24);
  bytes.writeUInt32BE(encryption, 32);
  bytes.writeUInt32BE(l1Entries, 36);
  bytes.writeBigUInt64BE(3n * 65536n, 40);
  bytes.writeBigUInt64BE(65536n, 48);
  if (version !== 2) {
    bytes.writeBigUInt64BE(features, 72);
    bytes.writeUInt32BE(headerLength, 100);
  }
  let offset = headerLength;
  for (const { type, length } of extensions) {
    bytes.writeUInt32BE(type, offset);
    bytes.writeUInt32BE(length, offset + 4);
    offset += 8 + Math.ceil(length / 8) * 8;
  }
  return bytes;
}

export function patch(client, self, operations, version = '2.1') {
  const type = `application/openstack-images-v${version}-json-patch`;
  return client.patch(self, operations, { 'content-type': type });
}

/** Matches a reply that refuses with the status, and says the text. */
export function refusal(status, text = '') {
  return { status, body: { error: { message: expect.stringContaining(text) } } };
}
