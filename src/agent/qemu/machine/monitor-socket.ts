import { once } from 'node:events';
import { renameSync } from 'node:fs';
import { open, rm } from 'node:fs/promises';
import { connect, createServer, type Socket } from 'node:net';
import path from 'node:path';
import { hasCode } from '../../files.ts';

const SOCKET = 'monitor.sock';
const DRAFT = 'monitor.sock.new';

interface Listener {
  readonly fd: number;
  close(): Promise<void>;
}

/** A socket's path may have only 107 bytes, so it is reached through its open directory. */
async function openShortPath(dir: string): Promise<{ path: string; close(): Promise<void> }> {
  const handle = await open(dir, 'r');
  return { path: `/proc/self/fd/${handle.fd}`, close: () => handle.close() };
}

/**
 * Makes the listening socket for QEMU to inherit, so that QEMU needs no directory that it can write to.
 * It gets its lasting name only as the agent closes its own copy: sooner, the agent could answer in QEMU's
 * place, and closing would remove the name.
 */
export async function listenForMonitor(dir: string): Promise<Listener> {
  await rm(path.join(dir, DRAFT), { force: true });
  const short = await openShortPath(dir);
  const server = createServer();
  try {
    await once(server.listen(`${short.path}/${DRAFT}`), 'listening');
  } catch (error) {
    await short.close();
    throw error;
  }
  return {
    // Node.js has no public way to a server's descriptor.
    fd: (server as unknown as { _handle: { fd: number } })._handle.fd,
    async close(): Promise<void> {
      try {
        renameSync(path.join(dir, DRAFT), path.join(dir, SOCKET));
      } finally {
        server.close();
        await short.close();
      }
    },
  };
}

/** Gives undefined if no QEMU listens. */
export async function connectToMonitor(dir: string): Promise<Socket | undefined> {
  let short: Awaited<ReturnType<typeof openShortPath>> | undefined;
  try {
    short = await openShortPath(dir);
    const socket = connect(`${short.path}/${SOCKET}`);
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
