import type { Readable } from 'node:stream';
import type { Caller, Reader } from '../platform/index.ts';
import type { GuestImage } from '../protocol/index.ts';
import type { ImageRecords } from './records.ts';
import type { Snapshots } from './snapshots.ts';

export interface BootImage extends GuestImage {
  readonly virtualSizeBytes: number;
  readonly minDiskGb: number;
  readonly minRamMb: number;
  readonly properties: Readonly<Record<string, string>>;
}

/** What compute asks of the image module. */
export interface BootImages {
  /** Throws a 400 that says why, unless the caller may see the image and it is active and safe to boot. */
  resolve(reader: Reader, caller: Caller, imageId: string): Promise<BootImage>;
  /** As `resolve`, for an image that Berth itself chose. */
  resolveOwn(reader: Reader, imageId: string): Promise<BootImage | undefined>;
  readonly records: ImageRecords;
  readonly snapshots: Snapshots;
  /** The bytes of an active image, for a host. The caller has checked that the host may have them. */
  open(imageId: string): Promise<{ readonly stream: Readable; readonly sizeBytes: number } | undefined>;
}
