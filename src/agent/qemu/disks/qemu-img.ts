import { type FileHandle, open } from 'node:fs/promises';
import type { GuestImage } from '../../../protocol/index.ts';
import type { Account } from '../../accounts.ts';
import { FIRST_INHERITED_FD, run } from '../../programs.ts';

const VIRTUAL_SIZE_OFFSET = 24;

/** A file for `runConfined`. */
export interface Loan {
  readonly file: string;
  readonly writable: boolean;
}

/** How the program names the file at this place in its list. */
export const lentPath = (index: number): string => `/proc/self/fd/${FIRST_INHERITED_FD + index}`;

/** The null keeps QEMU from following a backing file that the image might name. */
export function formatOptions(format: GuestImage['format'], backing?: string | object): object {
  return format === 'qcow2' ? { driver: 'qcow2', backing: backing ?? null } : { driver: 'raw' };
}

/** The block options for a lent file. */
export function lentImage(index: number, format: object): object {
  return { ...format, file: { driver: 'file', filename: lentPath(index) } };
}

/**
 * Runs qemu-img without privileges, as guests, users and other hosts have all had a hand in these files. It opens
 * its descriptors anew, which their modes must allow meanwhile; their directory still keeps everyone else out.
 */
export async function runConfined(
  args: readonly string[],
  loans: readonly Loan[],
  options: { readonly account: Account; readonly signal: AbortSignal; readonly limits?: readonly string[] },
): Promise<string> {
  const { account, signal, limits = [] } = options;
  const lent: { handle: FileHandle; mode: number }[] = [];
  try {
    for (const { file, writable } of loans) {
      const handle = await open(file, 'r');
      const { mode } = await handle.stat();
      // Cached images are read-only, and readable for good.
      lent.push({ handle, mode: mode & 0o200 ? 0o600 : 0o444 });
      if (mode & 0o200) await handle.chmod(writable ? 0o606 : 0o604);
    }
    const fds = lent.map(({ handle }) => handle.fd);
    return await run('prlimit', [...limits, 'qemu-img', ...args], { account, fds, signal });
  } finally {
    for (const { handle, mode } of lent) await handle.chmod(mode).finally(() => handle.close());
  }
}

/** The size of the disk in a qcow2 file, read from its header alone. */
export async function virtualSizeOf(file: string): Promise<number> {
  const handle = await open(file, 'r');
  try {
    const { buffer } = await handle.read(Buffer.alloc(8), 0, 8, VIRTUAL_SIZE_OFFSET);
    return Number(buffer.readBigUInt64BE());
  } finally {
    await handle.close();
  }
}
