import path from 'node:path';
import type { GuestImage, GuestSpec } from '../../../protocol/index.ts';
import type { Definition, DiskSet } from '../definition.ts';
import { DISK_FILES, disksOf } from '../disks/guest-disks.ts';
import { SLOTS } from './slots.ts';

/** One file, as QEMU is to use it. */
export interface Drive {
  /** QEMU's name for it, and its serial number in the guest. */
  readonly node: string;
  /** Relative to the guest's directory. */
  readonly file: string;
  readonly format: GuestImage['format'];
  readonly writable: boolean;
  /** The node that it is an overlay on. */
  readonly backing?: string;
  /** Missing from one that only lies behind another. */
  readonly slot?: number;
}

function system({ dir, base }: DiskSet, node: string, backing: string, slot: number): Drive[] {
  return [
    { node: backing, file: path.join(dir, DISK_FILES.base), format: base.format, writable: false },
    { node, file: path.join(dir, DISK_FILES.root), format: 'qcow2', writable: true, backing, slot },
  ];
}

function plain({ dir }: DiskSet, name: 'ephemeral' | 'swap' | 'config'): Drive {
  const file = path.join(dir, DISK_FILES[name]);
  return { node: name, file, format: 'raw', writable: name !== 'config', slot: SLOTS[name] };
}

/** In the order that the guest finds them. It boots from the one in the root slot. */
export function drivesOf(spec: GuestSpec, { disks, rescue }: Pick<Definition, 'disks' | 'rescue'>): Drive[] {
  if (rescue) {
    return [
      ...system(rescue, 'rescue', 'rescue-base', SLOTS.root),
      ...system(disks, 'root', 'base', SLOTS.ephemeral),
      plain(rescue, 'config'),
    ];
  }
  const others = disksOf(spec).filter((name) => name !== 'base' && name !== 'root');
  return [...system(disks, 'root', 'base', SLOTS.root), ...others.map((name) => plain(disks, name))];
}

export function writableDrivesOf(spec: GuestSpec, definition: Definition): Drive[] {
  return drivesOf(spec, definition).filter(({ writable }) => writable);
}
