import { link, rm, stat, truncate, writeFile } from 'node:fs/promises';
import path from 'node:path';
import type { GuestImage, GuestSpec } from '../../../protocol/index.ts';
import type { Account } from '../../accounts.ts';
import { syncToDisk, unlessMissing } from '../../files.ts';
import { run } from '../../programs.ts';
import { writeConfigDrive } from './config-drive.ts';
import type { ImageCache } from './image-cache.ts';
import { inspectImage } from './inspect-image.ts';
import { formatOptions, lentImage, runConfined, virtualSizeOf } from './qemu-img.ts';

export const GIB = 2 ** 30;
export const MIB = 2 ** 20;

/** The files that make up a guest's disks. `base` is the image that `root` is an overlay on. */
export const DISK_FILES = {
  base: 'base',
  root: 'root.qcow2',
  ephemeral: 'ephemeral.raw',
  swap: 'swap.raw',
  config: 'config.iso',
} as const;

export type DiskName = keyof typeof DISK_FILES;

export function disksOf(spec: GuestSpec): DiskName[] {
  const names: DiskName[] = ['base', 'root'];
  if (spec.ephemeralDiskGb > 0) names.push('ephemeral');
  if (spec.swapMb > 0) names.push('swap');
  return [...names, 'config'];
}

/** Makes a sparse file that only the agent can open. The tools that fill it keep its mode. */
export async function makePrivate(file: string, bytes = 0): Promise<string> {
  await writeFile(file, '', { flag: 'wx', mode: 0o600 });
  await truncate(file, bytes);
  return file;
}

/** Makes an empty qcow2 file. With -u, this privileged qemu-img never opens the user's image. */
export async function makeQcow2(file: string, bytes: number, base?: GuestImage): Promise<void> {
  const backing = base ? ['-u', '-b', DISK_FILES.base, '-F', base.format] : [];
  await run('qemu-img', ['create', '-q', '-f', 'qcow2', ...backing, await makePrivate(file), String(bytes)]);
}

function rootDiskBytes(spec: GuestSpec, imageBytes: number): number {
  if (spec.rootDiskGb === 0) return imageBytes;
  if (imageBytes <= spec.rootDiskGb * GIB) return spec.rootDiskGb * GIB;
  throw new Error(`The image needs ${imageBytes} bytes, and the root disk has only ${spec.rootDiskGb} GiB.`);
}

function requireRoom(name: DiskName, bytes: number, wantedBytes: number): void {
  if (wantedBytes < bytes)
    throw new Error(`The ${name} disk cannot shrink from ${bytes} to ${wantedBytes} bytes.`);
}

/** The files of one set of a guest's disks. */
export class GuestDisks {
  readonly #dir: string;
  readonly #account: Account;

  constructor(dir: string, account: Account) {
    this.#dir = dir;
    this.#account = account;
  }

  file(name: DiskName): string {
    return path.join(this.#dir, DISK_FILES[name]);
  }

  /** Fills an empty directory. */
  async create(spec: GuestSpec, images: ImageCache, signal: AbortSignal): Promise<void> {
    await images.link(spec.image, this.file('base'), signal);
    const imageBytes = await inspectImage(this.file('base'), spec.image.format, this.#account, signal);
    await makeQcow2(this.file('root'), rootDiskBytes(spec, imageBytes), spec.image);
    await this.#fitScratchDisks(spec, signal);
    await writeConfigDrive(spec, await makePrivate(this.file('config')), signal);
    await this.sync(spec);
  }

  /** Fills an empty directory with a copy of all that `fit` does not make anew. */
  async copy(source: GuestDisks, signal: AbortSignal): Promise<void> {
    for (const name of ['base', 'config'] as const) await link(source.file(name), this.file(name));
    for (const name of ['root', 'ephemeral'] as const) {
      if (!(await unlessMissing(stat(source.file(name))))) continue;
      const files = [source.file(name), await makePrivate(this.file(name))];
      await run('cp', ['--reflink=auto', '--sparse=auto', '--', ...files], { signal });
    }
  }

  /** Grows the disks to the spec's sizes. What is on them is the guest's to grow. */
  async fit(spec: GuestSpec, signal: AbortSignal): Promise<void> {
    const file = this.file('root');
    const bytes = await virtualSizeOf(file);
    const wantedBytes = spec.rootDiskGb * GIB || bytes;
    requireRoom('root', bytes, wantedBytes);
    if (wantedBytes > bytes) {
      const image = `json:${JSON.stringify(lentImage(0, formatOptions('qcow2')))}`;
      const args = ['resize', '-q', image, String(wantedBytes)];
      await runConfined(args, [{ file, writable: true }], { account: this.#account, signal });
    }
    await this.#fitScratchDisks(spec, signal);
    await this.sync(spec);
  }

  async sync(spec: GuestSpec): Promise<void> {
    for (const name of disksOf(spec)) await syncToDisk(this.file(name));
    await syncToDisk(this.#dir);
  }

  async remove(): Promise<void> {
    for (const file of Object.values(DISK_FILES)) await rm(path.join(this.#dir, file), { force: true });
  }

  async #fitScratchDisks(spec: GuestSpec, signal: AbortSignal): Promise<void> {
    const [ephemeral, wantedBytes] = [this.file('ephemeral'), spec.ephemeralDiskGb * GIB];
    const existing = await unlessMissing(stat(ephemeral));
    if (existing) {
      requireRoom('ephemeral', existing.size, wantedBytes);
      await truncate(ephemeral, wantedBytes);
    } else if (wantedBytes > 0) {
      await makePrivate(ephemeral, wantedBytes);
      await run('mkfs.ext4', ['-q', '-F', '-L', 'ephemeral0', ephemeral], { signal });
    }
    if (spec.swapMb > 0)
      await run('mkswap', [await makePrivate(this.file('swap'), spec.swapMb * MIB)], { signal });
  }
}
