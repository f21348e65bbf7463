import type { GuestSpec, Nic, Rescue } from './guest.ts';

/** Names a set of byte streams that the control plane relays, between two hosts or to itself. */
export type PipeId = string;

/** An action whose work is already done succeeds. */
export type GuestAction =
  /** Makes the disks, and powers on unless told to `stayOff`. */
  | { readonly kind: 'create'; readonly spec: GuestSpec; readonly stayOff?: boolean }
  /** A suspended guest carries on where it was. With `nics`, one that is off boots its own disk with just those. */
  | { readonly kind: 'start'; readonly nics?: readonly Nic[] }
  /** The guest gets `graceMs` to shut itself down before its power is cut. */
  | { readonly kind: 'stop'; readonly graceMs: number }
  | { readonly kind: 'reboot'; readonly graceMs: number; readonly nics?: readonly Nic[] }
  | { readonly kind: 'destroy' }
  | { readonly kind: 'pause' | 'unpause' | 'suspend' | 'crash-dump' }
  | { readonly kind: 'set-password'; readonly password: string }
  /** Cuts the power and replaces the disks. The guest stays off. */
  | { readonly kind: 'rebuild'; readonly spec: GuestSpec }
  | {
      readonly kind: 'rescue';
      readonly rescue: Rescue;
      readonly graceMs: number;
      readonly nics?: readonly Nic[];
    }
  | { readonly kind: 'unrescue'; readonly graceMs: number }
  /** Sends the root disk, as one image, on the pipe's channel `SNAPSHOT_CHANNEL`. */
  | { readonly kind: 'snapshot'; readonly pipe: PipeId }
  | { readonly kind: 'set-nics'; readonly nics: readonly Nic[] }
  /** Gives a guest that is off another size, and keeps what it was until one of the next two. */
  | { readonly kind: 'resize'; readonly spec: GuestSpec }
  | { readonly kind: 'confirm-resize' }
  | { readonly kind: 'revert-resize'; readonly spec: GuestSpec }
  /** The two halves of a move. Both copies end off, or paused if it is `live`, so the guest never runs twice. */
  | { readonly kind: 'send'; readonly pipe: PipeId; readonly live: boolean }
  | { readonly kind: 'receive'; readonly pipe: PipeId; readonly live: boolean; readonly spec: GuestSpec }
  /** Makes this host's copy the one that counts after a live move, or in place of finishing it. */
  | { readonly kind: 'proceed'; readonly paused: boolean };

export const SNAPSHOT_CHANNEL = 'image';
export const SERIAL_CHANNEL = 'serial';
