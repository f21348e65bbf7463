import { truncate, writeFile } from 'node:fs/promises';
import path from 'node:path';
import type { GuestSpec } from '../../../protocol/index.ts';
import type { Account } from '../../accounts.ts';
import { syncToDisk } from '../../files.ts';
import { run } from '../../programs.ts';
import { writeConfigDrive } from './config-drive.ts';
import type { ImageCache } from './image-cache.ts';
import { inspectImage } from './inspect-image.ts';

const GIB = 2 ** 30;

/** The files that make up a guest's disks. `base` is the image that `root` is an overlay on. */
export const DISKS = {
  base: { file: 'base', writable: false },
  root: { file: 'root.qcow2', writable: true },
  ephemeral: { file: 'ephemeral.raw', writable: true },
  swap: { file: 'swap.raw', writable: true },
  config: { file: 'config.iso', writable: false },
} as const;

export type DiskName = keyof typeof DISKS;

export function disksOf(spec: GuestSpec): DiskName[] {
  const names: DiskName[] = ['base', 'root'];
  if (spec.ephemeralDiskGb > 0) names.push('ephemeral');
  if (spec.swapMb > 0) names.push('swap');
  return [...names, 'config'];
}

/** Makes a sparse file that only the agent can open. The tools that fill it keep its mode. */
async function makePrivate(file: string, bytes = 0): Promise<string> {
  await writeFile(file, '', { flag: 'wx', mode: 0o600 });
  await truncate(file, bytes);
  return file;
}

function rootDiskBytes(spec: GuestSpec, imageBytes: number): number {
  if (spec.rootDiskGb === 0) return imageBytes;
  if (imageBytes <= spec.rootDiskGb * GIB) return spec.rootDiskGb * GIB;
  throw new Error(`The image needs ${imageBytes} bytes, and the root disk has only ${spec.rootDiskGb} GiB.`);
}

/** Fills an empty directory with the guest's disks. */
export async function createDisks(
  spec: GuestSpec,
  dir: string,
  tools: { readonly images: ImageCache; readonly account: Account },
  signal: AbortSignal,
): Promise<void> {
  const fileOf = (name: DiskName): string => path.join(dir, DISKS[name].file);

  await tools.images.link(spec.image, fileOf('base'), signal);
  const imageBytes = await inspectImage(fileOf('base'), spec.image.format, tools.account, signal);
  const size = String(rootDiskBytes(spec, imageBytes));
  // With -u, this privileged qemu-img never opens the user's image.
  const backing = ['-u', '-b', DISKS.base.file, '-F', spec.image.format];
  const root = await makePrivate(fileOf('root'));
  await run('qemu-img', ['create', '-q', '-f', 'qcow2', ...backing, root, size], { signal });

  if (spec.ephemeralDiskGb > 0) {
    const file = await makePrivate(fileOf('ephemeral'), spec.ephemeralDiskGb * GIB);
    await run('mkfs.ext4', ['-q', '-F', '-L', 'ephemeral0', file], { signal });
  }
  if (spec.swapMb > 0) {
    await run('mkswap', [await makePrivate(fileOf('swap'), spec.swapMb * 2 ** 20)], { signal });
  }
  await writeConfigDrive(spec, await makePrivate(fileOf('config')), signal);
  for (const name of disksOf(spec)) await syncToDisk(fileOf(name));
}
