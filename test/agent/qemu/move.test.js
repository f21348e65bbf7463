import { readFileSync, statSync } from 'node:fs';
import { open } from 'node:fs/promises';
import path from 'node:path';
import { expect, test } from 'vitest';
import { makePrivate } from '../../../src/agent/qemu/disks/guest-disks.ts';
import { Peer } from '../../../src/agent/qemu/move/peer.ts';
import { Progress } from '../../../src/agent/qemu/move/progress.ts';
import { receiveFile, sendFile } from '../../../src/agent/qemu/move/sparse-files.ts';
import { streamPair } from '../../../src/protocol/index.ts';
import { scratchDir } from './scratch.js';

const MIB = 2 ** 20;
const NEVER = new AbortController().signal;

/** Runs both sides of a move, and returns how each ended. */
async function between(sender, receiver) {
  const ends = streamPair();
  const sides = [sender, receiver].map((work, side) =>
    Peer.meet(
      async () => ends[side],
      NEVER,
      (peer) => work(peer, ends[side]),
    ),
  );
  return (await Promise.allSettled(sides)).map(({ reason }) => reason?.message);
}

test('a file arrives whole, and its zeros take no room', async () => {
  const dir = scratchDir();
  const [file, copy] = [await makePrivate(path.join(dir, 'disk'), 8 * MIB), path.join(dir, 'copy')];
  const handle = await open(file, 'r+');
  await handle.write('data', 5 * MIB - 2);
  await handle.close();
  const extents = [{ start: 0, length: 8 * MIB }];
  const endings = await between(
    (peer) => sendFile(peer, { file, extents }, () => undefined),
    (peer) => receiveFile(peer, copy, 8 * MIB),
  );
  expect(endings).toEqual([undefined, undefined]);
  expect(readFileSync(copy).equals(readFileSync(file))).toBe(true);
  expect(statSync(copy).blocks * 512).toBeLessThan(3 * MIB);
});

const FILE = ['file', { sizeBytes: 10 }];
const piece = (offset) => ['piece', { offset }, Buffer.from('data')];

test.each([
  ['too large', [['file', { sizeBytes: 11 }]], 'only 10 fit'],
  ['cut short', [FILE, piece(0)], 'connection to the other host broke'],
  ['damaged', [FILE, piece(0), ['end-of-file', { sha256: '0'.repeat(64) }]], 'damaged'],
  ['longer than it said', [FILE, piece(7)], 'makes no sense'],
  ['of the wrong shape', [FILE, piece(-1)], 'makes no sense'],
  ['out of order', [piece(0)], 'makes no sense'],
  ['given up', [FILE, ['failure', { reason: 'no disk' }]], 'The other host failed: no disk'],
])('a file that is %s is refused', async (_, messages, reason) => {
  const [, ending] = await between(
    async (peer) => {
      for (const message of messages) await peer.tell(...message);
    },
    (peer) => receiveFile(peer, path.join(scratchDir(), 'copy'), 10),
  );
  expect(ending).toContain(reason);
});

test('a frame that claims gigabytes is not waited for, and the sender hears why', async () => {
  const endings = await between(
    (peer, stream) => stream.write(Buffer.alloc(8, 0xff)) && peer.expect('accept'),
    (peer) => peer.expect('offer'),
  );
  expect(endings).toEqual([
    expect.stringMatching(/^The other host failed: .*no sense/),
    expect.stringContaining('no sense'),
  ]);
});

test('a live move that gets nowhere ends with the reason', () => {
  let nowMs = 0;
  const progress = new Progress(100, () => nowMs);
  const note = (transferred, passes) =>
    progress.noteMemory({
      status: 'active',
      ram: { total: 100, remaining: 40, transferred, 'dirty-sync-count': passes },
    });
  note(60, 1);
  nowMs += 600_000;
  note(70, 2);
  expect(progress.report.memory).toEqual({ totalBytes: 100, remainingBytes: 40 });
  nowMs += 600_000;
  expect(() => note(70, 2)).toThrow('Nothing has reached the other host');
  expect(() => note(9000, 61)).toThrow('changes its memory faster than it can be copied');
});
