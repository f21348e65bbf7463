import { rm } from 'node:fs/promises';
import path from 'node:path';
import type { Logger } from 'pino';
import {
  applyNetworkUpdate,
  emptyNetworkState,
  ITEM_KINDS,
  type NetworkChanges,
  type NetworkState,
} from '../../protocol/index.ts';
import { readJson, replaceFile } from '../files.ts';
import { NO_NUMBERS, type Numbers, renumber } from './numbering.ts';

/** A state, with the numbers by which the kernel knows its parts. It never changes. */
export interface Desired {
  readonly state: NetworkState;
  /** Each segment's conntrack zone. */
  readonly zones: Numbers;
  /** What marks the packets of each guest's port. */
  readonly marks: Numbers;
}

type Stored = Omit<Desired, 'state'> & { readonly items: NetworkChanges };

function itemsOf(state: NetworkState): NetworkChanges {
  return Object.fromEntries(ITEM_KINDS.map((kind) => [kind, Object.fromEntries(state[kind])]));
}

function stateOf(items: NetworkChanges): NetworkState {
  const state = emptyNetworkState();
  applyNetworkUpdate(state, { sequence: 0, changes: items });
  return state;
}

export function copyOf({ segments, ports, groups, members, routers }: NetworkState): NetworkState {
  return {
    segments: new Map(segments),
    ports: new Map(ports),
    groups: new Map(groups),
    members: new Map(members),
    routers: new Map(routers),
  };
}

export function desire(state: NetworkState, previous: Desired | undefined): Desired {
  const guestPorts = [...state.ports].filter(([, port]) => port.role === 'guest').map(([id]) => id);
  return {
    state: copyOf(state),
    zones: renumber(previous?.zones ?? NO_NUMBERS, [...state.segments.keys()]),
    marks: renumber(previous?.marks ?? NO_NUMBERS, guestPorts),
  };
}

/** The last state, for an agent that starts while the control plane is away. */
export class SavedState {
  readonly #file: string;
  readonly #log: Logger;

  constructor(dir: string, log: Logger) {
    this.#file = path.join(dir, 'state.json');
    this.#log = log;
  }

  async load(): Promise<Desired | undefined> {
    try {
      const stored = await readJson<Stored>(this.#file);
      return stored && { state: stateOf(stored.items), zones: stored.zones, marks: stored.marks };
    } catch (err) {
      this.#log.warn({ err }, 'Cannot read the saved network state; waiting for the control plane');
      return undefined;
    }
  }

  /** A full disk must not hold up a change to the firewall, so this does not throw. */
  async save({ state, ...numbers }: Desired): Promise<void> {
    const stored: Stored = { items: itemsOf(state), ...numbers };
    try {
      await replaceFile(this.#file, JSON.stringify(stored));
    } catch (err) {
      this.#log.warn({ err }, 'Cannot save the network state');
      // The next agent would otherwise go back to the older one.
      await rm(this.#file, { force: true }).catch(() => undefined);
    }
  }
}
