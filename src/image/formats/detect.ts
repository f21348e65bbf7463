/** The two ends of a file, which hold all that inspection reads. */
export interface Sample {
  readonly sizeBytes: number;
  readonly head: Buffer;
  readonly tail: Buffer;
}

/** The largest qcow2 cluster: the header and its extensions lie within the first one. */
export const HEAD_BYTES = 2 * 1024 * 1024;
/** A VHD's footer. */
export const TAIL_BYTES = 512;

const COMPRESSIONS = ['gzip', 'bzip2', 'xz', 'zstd', 'zip'] as const;

/** `raw` is whatever is none of the others. */
export type Format =
  | 'raw'
  | 'iso'
  | 'qcow2'
  | 'qcow'
  | 'qed'
  | 'vmdk'
  | 'vhd'
  | 'vhdx'
  | 'vdi'
  | 'luks'
  | 'ploop'
  | 'bochs'
  | 'cloop'
  | 'dmg'
  | (typeof COMPRESSIONS)[number];

type Signature = readonly [format: Format, end: 'head' | 'tail', offset: number, magic: string];

const FIRST_VOLUME_DESCRIPTOR = 32_768;

/** The first match wins. ISO is last, since any format can carry one at that offset. */
const SIGNATURES: readonly Signature[] = [
  ['qcow', 'head', 0, 'QFI\xfb\0\0\0\x01'],
  ['qcow2', 'head', 0, 'QFI\xfb'],
  ['qed', 'head', 0, 'QED\0'],
  ['vmdk', 'head', 0, 'KDMV'],
  ['vmdk', 'head', 0, 'COWD'],
  ['vmdk', 'head', 0, '# Disk DescriptorFile'],
  ['vhd', 'head', 0, 'conectix'],
  ['vhdx', 'head', 0, 'vhdxfile'],
  ['vdi', 'head', 64, '\x7f\x10\xda\xbe'],
  ['luks', 'head', 0, 'LUKS\xba\xbe'],
  ['ploop', 'head', 0, 'WithoutFreeSpace'],
  ['ploop', 'head', 0, 'WithouFreSpacExt'],
  ['bochs', 'head', 0, 'Bochs Virtual HD Image'],
  ['cloop', 'head', 0, '#!/bin/sh\n#V2.0 Format\n'],
  ['gzip', 'head', 0, '\x1f\x8b\x08'],
  ['bzip2', 'head', 4, '1AY&SY'],
  ['xz', 'head', 0, '\xfd7zXZ\0'],
  ['zstd', 'head', 0, '\x28\xb5\x2f\xfd'],
  ['zip', 'head', 0, 'PK\x03\x04'],
  ['vhd', 'tail', 0, 'conectix'],
  ['dmg', 'tail', 0, 'koly\0\0\0\x04'],
  ['iso', 'head', FIRST_VOLUME_DESCRIPTOR + 1, 'CD001'],
  ['iso', 'head', FIRST_VOLUME_DESCRIPTOR + 1, 'BEA01'],
];

/** A descriptor is text that names other files. Its title line is optional, and the order of its keys is free. */
function isVmdkDescriptor(head: Buffer): boolean {
  const firstNul = head.indexOf(0);
  const text = head.toString('latin1', 0, firstNul < 0 ? head.length : firstNul);
  const firstSetting = /^ *[^#\s].*/m.exec(text)?.[0] ?? '';
  return /^version=[123]$/.test(firstSetting) || /^[ \t]*createType[ \t]*=/im.test(text);
}

export function detectFormat(sample: Sample): Format {
  const match = SIGNATURES.find(([, end, offset, magic]) => {
    return sample[end].toString('latin1', offset, offset + magic.length) === magic;
  });
  const format = match?.[0] ?? 'raw';
  return isPlainDisk(format) && isVmdkDescriptor(sample.head) ? 'vmdk' : format;
}

/** An ISO is a disk's own sectors too, and many are made to be written to one. */
export function isPlainDisk(format: Format | null): boolean {
  return format === 'raw' || format === 'iso';
}

export function isCompressed(format: Format | null): boolean {
  return COMPRESSIONS.some((compression) => compression === format);
}
