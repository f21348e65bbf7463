import type { GuestImage, GuestSpec } from '../../protocol/index.ts';
import type { Processor } from './host/processor.ts';
import { assignSlots, type NicSlots } from './machine/slots.ts';

/** A guest's first disks lie in its own directory, and each later set in a directory below that. */
export const FIRST_DISKS = '.';

export interface DiskSet {
  /** Relative to the guest's directory. */
  readonly dir: string;
  /** What the root disk is an overlay on. After an unshelve that is a snapshot, and not the spec's image. */
  readonly base: GuestImage;
}

/**
 * What a spec does not say of a guest. It is written last and in one piece, so a guest that has one has all of
 * its disks, and changes from one set of them to another at once.
 */
export interface Definition {
  readonly machineType: string;
  readonly disks: DiskSet;
  readonly nicSlots: NicSlots;
  /** What it last booted with, and so needs for as long as its memory lasts. */
  readonly processor?: Processor | undefined;
  /** The disks that it boots from in place of its own. */
  readonly rescue?: DiskSet | undefined;
  /** Until a resize is confirmed or reverted. `size` names what the guest became. */
  readonly resize?: { readonly size: string; readonly before: DiskSet } | undefined;
}

/** Also fills in what the definitions of earlier agents lack, as those held only the machine type. */
export function defaultsFor(spec: GuestSpec): Omit<Definition, 'machineType'> {
  return { disks: { dir: FIRST_DISKS, base: spec.image }, nicSlots: assignSlots(spec, {}) };
}

export function diskSetsOf({ disks, rescue, resize }: Definition): DiskSet[] {
  return [disks, rescue, resize?.before].filter((set) => set !== undefined);
}
