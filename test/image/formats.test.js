import { gzipSync } from 'node:zlib';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { makeImage, qcow2, refusal, startImages } from './support.js';

let cloud;
beforeAll(async () => {
  cloud = await startImages();
});
afterAll(() => cloud.stop());

function withMagic(magic, offset = 0, bytes = Buffer.alloc(65536)) {
  bytes.write(magic, offset, 'latin1');
  return bytes;
}

const ISO = withMagic('CD001', 32769);
const EXTENSIONS = { featureNames: 0x6803f857, dataFile: 0x44415441, encryption: 0x0537be77 };

async function expectRefusal(format, bytes, text) {
  const { id, self } = await makeImage(cloud.admin, { disk_format: format });
  expect(await cloud.admin.put(`${self}/file`, bytes)).toMatchObject(refusal(415, text));
  expect(await cloud.admin.ok('GET', self)).toMatchObject({ status: 'queued', size: null });
  expect(cloud.filesOf(id)).toEqual([]);
}

test.each([
  ['qcow2', qcow2()],
  ['qcow2', withMagic('CD001', 32769, qcow2())],
  ['qcow', withMagic('QFI\xfb\0\0\0\x01')],
  ['qed', withMagic('QED\0')],
  ['vmdk', withMagic('KDMV')],
  ['vmdk', withMagic('COWD')],
  ['vmdk', Buffer.from('# Disk DescriptorFile\nversion=1\n')],
  ['vmdk', Buffer.from('# other\r\n  \r\nversion=2\r\nRW 1 FLAT "other.img" 0\r\n')],
  ['vmdk', Buffer.from('CID=1\ncreateType="monolithicFlat"\n')],
  ['vhd', withMagic('conectix')],
  ['vhd', withMagic('conectix', 65536 - 512)],
  ['vhdx', withMagic('vhdxfile')],
  ['vdi', withMagic('\x7f\x10\xda\xbe', 64)],
  ['luks', withMagic('LUKS\xba\xbe')],
  ['ploop', withMagic('WithouFreSpacExt')],
])('%s declared as raw is refused (%#)', (format, bytes) =>
  expectRefusal('raw', bytes, `The data is ${format},`),
);

test.each([
  ['raw', qcow2(), '--disk-format qcow2'],
  ['aki', qcow2(), '--disk-format qcow2'],
  ['qcow2', Buffer.alloc(4096), '--disk-format raw'],
  ['vmdk', ISO, '--disk-format iso'],
  ['qcow2', gzipSync(qcow2()), 'Decompress it first'],
  ['raw', withMagic('QED\0'), 'Convert it'],
])('a wrong %s says what to do instead (%#)', expectRefusal);

test.each([
  ['backing file', qcow2({ backingFileOffset: 512 })],
  ['backing file', qcow2({ version: 2, backingFileOffset: 2n ** 32n })],
  ['external data file', qcow2({ features: 4n })],
  [
    'external data file',
    qcow2({
      version: 2,
      extensions: [
        { type: EXTENSIONS.featureNames, length: 3 },
        { type: EXTENSIONS.dataFile, length: 9 },
      ],
    }),
  ],
  ['encrypted', qcow2({ encryption: 1 })],
  ['encrypted', qcow2({ extensions: [{ type: EXTENSIONS.encryption, length: 16 }] })],
  ['marked corrupt', qcow2({ features: 2n })],
  ['incompatible features', qcow2({ features: 1n << 5n })],
  ['incompatible features', qcow2({ features: 1n << 63n })],
  ['version is 4', qcow2({ version: 4 })],
  ['cluster size', qcow2({ clusterBits: 40 })],
  ['over 64 TiB', qcow2({ virtualSize: 2n ** 64n - 1n })],
  ['L1 table is too small', qcow2({ l1Entries: 1 })],
  ['too short for version 3', qcow2({ headerLength: 72 })],
  ['past its first cluster', qcow2({ headerLength: 2 ** 31 })],
  ['past its first cluster', qcow2({ extensions: [{ type: EXTENSIONS.featureNames, length: 2 ** 32 - 1 }] })],
  ['cut short', qcow2().subarray(0, 50)],
  ['cut short', qcow2().subarray(0, 100_000)],
])('a qcow2 is refused: %s (%#)', (reason, bytes) => expectRefusal('qcow2', bytes, reason));

test.each([
  ['raw', Buffer.alloc(4096), 4096],
  ['raw', Buffer.from('QFI'), 3],
  ['raw', withMagic('QFI\xfb', 512), 65536],
  ['raw', ISO, 65536],
  ['iso', ISO, 65536],
  ['ari', gzipSync('ramdisk'), null],
  ['vhdx', withMagic('vhdxfile'), null],
  ['qcow2', qcow2({ version: 2 }), 2 ** 30],
  ['qcow2', qcow2({ features: 0b11001n, l1Entries: 4, headerLength: 112 }), 2 ** 30],
  ['qcow2', qcow2({ extensions: [{ type: 0x12345678, length: 5 }] }), 2 ** 30],
])('a sound %s is accepted (%#)', async (format, bytes, virtualSize) => {
  const { self } = await makeImage(cloud.admin, { disk_format: format }, bytes);
  expect(await cloud.admin.ok('GET', self)).toMatchObject({ status: 'active', virtual_size: virtualSize });
});
