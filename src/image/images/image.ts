import { ApiError } from '../../platform/index.ts';
import type { Format } from '../formats/detect.ts';

export const STATUSES = ['queued', 'saving', 'active', 'deactivated'] as const;
export const VISIBILITIES = ['community', 'public', 'private', 'shared'] as const;
export const MEMBER_STATUSES = ['pending', 'accepted', 'rejected'] as const;
export const CONTAINER_FORMATS = ['ami', 'ari', 'aki', 'bare', 'ovf', 'ova', 'docker', 'compressed'] as const;
export const DISK_FORMATS = [
  'ami',
  'ari',
  'aki',
  'vhd',
  'vhdx',
  'vmdk',
  'raw',
  'qcow2',
  'vdi',
  'iso',
  'ploop',
] as const;

export type ImageStatus = (typeof STATUSES)[number];
export type Visibility = (typeof VISIBILITIES)[number];
export type MemberStatus = (typeof MEMBER_STATUSES)[number];
export type ContainerFormat = (typeof CONTAINER_FORMATS)[number];
export type DiskFormat = (typeof DISK_FORMATS)[number];

/** What users may choose. */
export interface ImageSettings {
  readonly owner: string;
  readonly name: string | null;
  readonly visibility: Visibility;
  readonly protected: boolean;
  readonly hidden: boolean;
  readonly diskFormat: DiskFormat | null;
  readonly containerFormat: ContainerFormat | null;
  readonly minDiskGb: number;
  readonly minRamMb: number;
  readonly tags: readonly string[];
}

/** What an upload measured. It never changes afterwards. */
export interface ImageData {
  readonly sizeBytes: number;
  readonly md5: string;
  readonly sha512: string;
  /** Null for bytes inside a container, which are not inspected. */
  readonly detectedFormat: Format | null;
  readonly virtualSizeBytes: number | null;
}

export interface Image extends ImageSettings {
  readonly id: string;
  readonly status: ImageStatus;
  readonly properties: ReadonlyMap<string, string>;
  /** Null until the image first becomes active. */
  readonly data: ImageData | null;
  readonly createdAt: number;
  readonly updatedAt: number;
}

const MAX_ENTRIES = 128;

export function checkCount(what: 'properties' | 'tags' | 'members', count: number): void {
  if (count > MAX_ENTRIES) {
    throw new ApiError(
      413,
      `An image may have at most ${MAX_ENTRIES} ${what}, and this would make ${count}.`,
    );
  }
}
