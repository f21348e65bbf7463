import { open } from 'node:fs/promises';
import { type Check, type Finding, failure, runCheck, warning } from '../../platform/index.ts';
import type { BaremetalSettings } from '../context.ts';

const HEAD_BYTES = 1024;

/** A format's name, and the bytes that it has at an offset, in hexadecimal. */
type Signature = readonly [format: string, offset: number, hex: string];

const KERNELS: readonly Signature[] = [
  ['a Linux kernel for x86', 0x202, '48647253'],
  ['a Linux kernel for Arm', 0x38, '41524d64'],
  ['an EFI program', 0, '4d5a'],
];

const ARCHIVES: readonly Signature[] = [
  ['a cpio archive', 0, '3037303730'],
  ['a gzip file', 0, '1f8b'],
  ['an xz file', 0, 'fd377a585a00'],
  ['a zstd file', 0, '28b52ffd'],
  ['a bzip2 file', 0, '425a68'],
  ['an lz4 file', 0, '02214c18'],
  ['an lzma file', 0, '5d0000'],
];

async function examineFile(file: string, kind: string, known: readonly Signature[]): Promise<Finding> {
  const handle = await open(file);
  try {
    const { size } = await handle.stat();
    if (size === 0) throw new Error(`${file} is empty.`);
    const { buffer } = await handle.read(Buffer.alloc(HEAD_BYTES), 0, HEAD_BYTES, 0);
    const [format] = known.find(([, offset, hex]) => buffer.toString('hex', offset).startsWith(hex)) ?? [];
    if (format) return `${file} is ${format} of ${Math.ceil(size / 2 ** 20)} MiB.`;
    const remedy =
      'See that --deploy-kernel and --deploy-ramdisk are not swapped, and that each file is whole.';
    return warning(`${file} does not look like ${kind}.`, remedy);
  } finally {
    await handle.close();
  }
}

function checkFile(
  name: string,
  file: string | undefined,
  kind: string,
  known: readonly Signature[],
): Promise<Check> {
  const option = `--deploy-${name}`;
  return runCheck(name, `Put a file there that berth serve can read, or change ${option}.`, () => {
    if (file !== undefined) return examineFile(file, kind, known);
    return failure(`Berth runs without ${option}.`, `Give berth serve the ${name} of ironic-python-agent.`);
  });
}

/** Reads only the start of each file, so it cannot tell whether the ramdisk has an agent in it. */
export function checkRamdiskFiles({ deployKernel, deployRamdisk }: BaremetalSettings): Promise<Check[]> {
  return Promise.all([
    checkFile('kernel', deployKernel, 'a kernel', KERNELS),
    checkFile('ramdisk', deployRamdisk, 'an initramfs', ARCHIVES),
  ]);
}
