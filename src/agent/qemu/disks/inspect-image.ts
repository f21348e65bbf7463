import type { GuestImage } from '../../../protocol/index.ts';
import type { Account } from '../../accounts.ts';
import { lentPath, runConfined } from './qemu-img.ts';

const LIMITS = [`--as=${2 ** 31}`, '--cpu=30'];

interface ImageInfo {
  readonly 'virtual-size': number;
  readonly 'backing-filename'?: string;
  readonly encrypted?: boolean;
  readonly 'format-specific'?: { readonly data?: { readonly 'data-file'?: string } };
}

/**
 * Returns the size of the disk in an image, and throws unless the image stands alone. An `overlay` may name
 * a backing file, as it is only ever opened with one that the agent chose.
 */
export async function inspectImage(
  file: string,
  format: GuestImage['format'] | 'overlay',
  account: Account,
  signal: AbortSignal,
): Promise<number> {
  const isOverlay = format === 'overlay';
  const args = ['info', '--output=json', '-f', isOverlay ? 'qcow2' : format, lentPath(0)];
  const output = await runConfined(args, [{ file, writable: false }], { account, signal, limits: LIMITS });
  const info: ImageInfo = JSON.parse(output);
  if (!isOverlay && info['backing-filename'] !== undefined) throw new Error('it names a backing file');
  if (info['format-specific']?.data?.['data-file'] !== undefined) throw new Error('it names a data file');
  if (info.encrypted) throw new Error('it is encrypted');
  return info['virtual-size'];
}
