import { open } from 'node:fs/promises';
import type { GuestImage } from '../../../protocol/index.ts';
import type { Account } from '../../accounts.ts';
import { FIRST_INHERITED_FD, run } from '../../programs.ts';

const LIMITS = [`--as=${2 ** 31}`, '--cpu=30'];

interface ImageInfo {
  readonly 'virtual-size': number;
  readonly 'backing-filename'?: string;
  readonly encrypted?: boolean;
  readonly 'format-specific'?: { readonly data?: { readonly 'data-file'?: string } };
}

/**
 * Returns the size of the disk in an image, and throws unless the image stands alone. Users write these
 * files, so qemu-img reads them without privileges and within limits.
 */
export async function inspectImage(
  file: string,
  format: GuestImage['format'],
  account: Account,
  signal: AbortSignal,
): Promise<number> {
  const handle = await open(file, 'r');
  try {
    const command = [
      'qemu-img',
      'info',
      '--output=json',
      '-f',
      format,
      `/proc/self/fd/${FIRST_INHERITED_FD}`,
    ];
    const output = await run('prlimit', [...LIMITS, ...command], { account, fds: [handle.fd], signal });
    const info: ImageInfo = JSON.parse(output);
    if (info['backing-filename'] !== undefined) throw new Error('it names a backing file');
    if (info['format-specific']?.data?.['data-file'] !== undefined) throw new Error('it names a data file');
    if (info.encrypted) throw new Error('it is encrypted');
    return info['virtual-size'];
  } finally {
    await handle.close();
  }
}
