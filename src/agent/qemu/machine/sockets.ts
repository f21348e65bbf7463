import { once } from 'node:events';
import { renameSync } from 'node:fs';
import { open, rm } from 'node:fs/promises';
import { connect, createServer, type Server, type Socket } from 'node:net';
import path from 'node:path';
import { hasCode } from '../../files.ts';

/** The Unix sockets in a guest's directory. */
type SocketName = 'monitor.sock' | 'serial.sock' | 'disks.sock' | 'pair.sock';

/** Something open that QEMU is given a copy of. */
export interface Descriptor {
  readonly fd: number;
  close(): Promise<void>;
}

/** Node.js has no public way to it. */
export function descriptorOf(socket: Server | Socket): number {
  return (socket as unknown as { _handle: { fd: number } })._handle.fd;
}

/** A socket's path may have only 107 bytes, so it is reached through its open directory. */
async function openShortPath(dir: string): Promise<{ path: string; close(): Promise<void> }> {
  const handle = await open(dir, 'r');
  return { path: `/proc/self/fd/${handle.fd}`, close: () => handle.close() };
}

async function listen(server: Server, dir: string, name: string): Promise<() => Promise<void>> {
  await rm(path.join(dir, name), { force: true });
  const short = await openShortPath(dir);
  try {
    await once(server.listen(`${short.path}/${name}`), 'listening');
  } catch (error) {
    await short.close();
    throw error;
  }
  return () => {
    server.close();
    return short.close();
  };
}

/**
 * Makes a listening socket for QEMU to take over, so that QEMU needs no directory that it can write to.
 * It gets its lasting name only as the agent closes its own copy: sooner, the agent could answer in QEMU's
 * place, and closing would remove the name.
 */
export async function listenForQemu(dir: string, name: SocketName): Promise<Descriptor> {
  const server = createServer();
  const draft = `${name}.new`;
  const stopListening = await listen(server, dir, draft);
  return {
    fd: descriptorOf(server),
    async close(): Promise<void> {
      try {
        renameSync(path.join(dir, draft), path.join(dir, name));
      } finally {
        await stopListening();
      }
    },
  };
}

/** Gives undefined if nothing listens. */
export async function connectTo(dir: string, name: SocketName): Promise<Socket | undefined> {
  let short: Awaited<ReturnType<typeof openShortPath>> | undefined;
  try {
    short = await openShortPath(dir);
    const socket = connect(`${short.path}/${name}`);
    await once(socket, 'connect');
    // An error before the caller listens shows as a closed socket.
    return socket.on('error', () => {});
  } catch (error) {
    if (hasCode(error, 'ENOENT', 'ECONNREFUSED', 'ECONNRESET')) return undefined;
    throw error;
  } finally {
    await short?.close();
  }
}

/** Two connected sockets: one for the agent, and one for QEMU. */
export async function socketPair(dir: string): Promise<[Socket, Descriptor]> {
  const server = createServer({ pauseOnConnect: true });
  const stopListening = await listen(server, dir, 'pair.sock');
  try {
    const accepted = new Promise<Socket>((resolve) => server.once('connection', resolve));
    const ours = await connectTo(dir, 'pair.sock');
    if (!ours) throw new Error('Cannot make a pair of sockets.');
    const theirs = await accepted;
    return [ours, { fd: descriptorOf(theirs), close: async () => void theirs.destroy() }];
  } finally {
    await stopListening();
  }
}
