import { readdirSync } from 'node:fs';
import path from 'node:path';
import { expect } from 'vitest';
import { qcow2 } from '../image/support.js';
import { startCloud } from '../support/cloud.js';
import { mutateBytes } from './mutations.js';
import { expectAnswer, fuzz } from './support.js';

const CASES = 80;
const FORMATS = ['raw', 'qcow2', 'iso', 'vmdk', 'vhd', 'vhdx', 'vdi', 'ami'];
const MARKS = [
  [0, 'QFI\xfb'],
  [0, 'KDMV'],
  [0, '\x1f\x8b\x08'],
  [0, 'vhdxfile'],
  [0, '# Disk DescriptorFile\n'],
  [0, 'version=1\n'],
  [16, '\n createType="monolithicFlat"\n'],
  [64, '\x7f\x10\xda\xbe'],
  [104, 'DATA\0\0\0\x08'],
  [32_769, 'CD001'],
  [-512, 'conectix'],
];

function validImage(random) {
  if (random.chance(0.3)) {
    // Inspection reads 2 MiB of the start, and text that never ends is its slowest case.
    const size = random.chance(0.05) ? 2 ** 21 + 1000 : random.pick([1, 511, 512, 4096, 40_000]);
    return { format: 'raw', bytes: Buffer.alloc(size, random.pick([0, 0, ' ', 'text\n'])) };
  }
  const extension = () => ({ type: random.pick([0x6803f857, 0xe2792aca, 1]), length: random.integer(0, 40) });
  const extensions = random.times(random.integer(0, 3), extension);
  return { format: 'qcow2', bytes: qcow2({ version: random.pick([2, 3, 3]), extensions }) };
}

/** By QEMU's reading of the header, which is what counts on a host. */
function expectSafe(bytes, { disk_format: format, virtual_size: virtualSize }) {
  const isQcow = bytes.toString('latin1', 0, 4) === 'QFI\xfb';
  expect(isQcow).toBe(format === 'qcow2');
  if (!isQcow) return;
  const namesDataFile = bytes.readUInt32BE(4) === 3 && (bytes[79] & 4) !== 0;
  const facts = [bytes.readBigUInt64BE(8), bytes.readUInt32BE(32), namesDataFile, BigInt(virtualSize)];
  expect(facts).toEqual([0n, 0, false, bytes.readBigUInt64BE(24)]);
}

fuzz('an upload is taken if it is safe, and otherwise leaves nothing behind', async (run) => {
  const { random } = run;
  const { admin, dataDir } = await startCloud({ hosts: 0, log: run.log });

  async function upload(format, bytes) {
    const { id } = await admin.image.ok('POST', '/images', { disk_format: format, container_format: 'bare' });
    const status = expectAnswer(await admin.image.put(`/images/${id}/file`, bytes), [204, 400, 415]);
    const image = await admin.image.ok('GET', `/images/${id}`);
    const files = readdirSync(path.join(dataDir, 'images')).filter((name) => name.includes(id));
    expect([image.status, files.length]).toEqual(status === 204 ? ['active', 1] : ['queued', 0]);
    if (status === 204) expectSafe(bytes, image);
    return status;
  }

  for (let number = 0; number < CASES; number++) {
    const valid = validImage(random);
    const noise = () => Buffer.from(random.times(random.integer(0, 600), () => random.integer(0, 255)));
    const bytes = mutateBytes(random, random.chance(0.1) ? noise() : valid.bytes, MARKS);
    const format = random.chance(0.85) ? valid.format : random.pick(FORMATS);
    await run.try({ format, size: bytes.length, head: bytes.toString('hex', 0, 200) }, () =>
      upload(format, bytes),
    );
  }
  run.expectReached(204, 415);
});
