import { createHash, type Hash } from 'node:crypto';
import { open } from 'node:fs/promises';
import { FIRST_INHERITED_FD, run } from '../../programs.ts';
import { makePrivate } from '../disks/guest-disks.ts';
import { CHUNK_BYTES } from './messages.ts';
import { nonsense, type Peer } from './peer.ts';

const ZEROS = Buffer.alloc(CHUNK_BYTES);

interface Extent {
  readonly start: number;
  readonly length: number;
}

/** A file that is to be sent, with the parts of it that are not holes. */
export interface SparseFile {
  readonly file: string;
  readonly extents: readonly Extent[];
}

export const dataBytesOf = ({ extents }: SparseFile): number =>
  extents.reduce((sum, { length }) => sum + length, 0);

function addPiece(hash: Hash, offset: number, data: Buffer): void {
  hash.update(`${offset}+${data.length}:`).update(data);
}

/** Node.js cannot seek to a hole. Taken as raw, the file's contents are never interpreted. */
export async function mapFile(file: string, signal: AbortSignal): Promise<SparseFile> {
  const handle = await open(file, 'r');
  try {
    const args = [
      'map',
      '--output=json',
      '--force-share',
      '-f',
      'raw',
      `/proc/self/fd/${FIRST_INHERITED_FD}`,
    ];
    const map: (Extent & { data: boolean })[] = JSON.parse(
      await run('qemu-img', args, { fds: [handle.fd], signal }),
    );
    return { file, extents: map.filter(({ data }) => data) };
  } finally {
    await handle.close();
  }
}

export async function sendFile(
  peer: Peer,
  { file, extents }: SparseFile,
  onRead: (bytes: number) => void,
): Promise<void> {
  const handle = await open(file, 'r');
  try {
    await peer.tell('file', { sizeBytes: (await handle.stat()).size });
    const [hash, buffer] = [createHash('sha256'), Buffer.alloc(CHUNK_BYTES)];
    for (const { start, length } of extents) {
      for (let offset = start; offset < start + length; offset += CHUNK_BYTES) {
        peer.signal.throwIfAborted();
        const wanted = Math.min(CHUNK_BYTES, start + length - offset);
        const data = buffer.subarray(0, (await handle.read(buffer, 0, wanted, offset)).bytesRead);
        if (!data.equals(ZEROS.subarray(0, data.length))) {
          addPiece(hash, offset, data);
          await peer.tell('piece', { offset }, data);
        }
        onRead(wanted);
      }
    }
    await peer.tell('end-of-file', { sha256: hash.digest('hex') });
  } finally {
    await handle.close();
  }
}

/** Makes the file, and throws unless all of it came. */
export async function receiveFile(peer: Peer, file: string, maxBytes: number): Promise<void> {
  const { sizeBytes } = (await peer.expect('file')).body;
  if (sizeBytes > maxBytes)
    throw new Error(`The other host's disk has ${sizeBytes} bytes, and only ${maxBytes} fit.`);
  const handle = await open(await makePrivate(file, sizeBytes), 'r+');
  try {
    const hash = createHash('sha256');
    let message = await peer.expect('piece', 'end-of-file');
    while (message.kind === 'piece') {
      const { body, data } = message;
      if (body.offset + data.length > sizeBytes) throw nonsense();
      addPiece(hash, body.offset, data);
      const { bytesWritten } = await handle.write(data, 0, data.length, body.offset);
      if (bytesWritten < data.length) throw new Error("The host's disk is full.");
      message = await peer.expect('piece', 'end-of-file');
    }
    if (message.body.sha256 !== hash.digest('hex')) throw new Error('A disk was damaged on its way.');
  } finally {
    await handle.close();
  }
}
