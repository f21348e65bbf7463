import type { Entry } from '../entry.ts';

/** The VLANs that a port lets through. `all` is a port with no list. */
export type Allowed = ReadonlySet<number> | 'all';

export interface PortChange {
  readonly port: string;
  /** What `read` has just found. A port with no list is never changed. */
  readonly from: ReadonlySet<number>;
  readonly add: readonly number[];
  readonly remove: readonly number[];
}

/** Some switches take an empty list to mean all VLANs, so each driver must treat this case apart. */
export function removesAll({ from, remove }: PortChange): boolean {
  return [...from].every((vlan) => remove.includes(vlan));
}

/** The switch answered, and would not do it. Any other error means that it could not be reached. */
export class SwitchRefusal extends Error {}

export interface AccessChange {
  readonly port: string;
  /** Null closes the port. */
  readonly vlan: number | null;
}

/** Sets the one untagged VLAN of each port that a node is cabled to. */
export interface AccessDriver {
  /** Null for a closed port. It refuses a trunk, which may be a link between switches. */
  read(ports: readonly string[], signal: AbortSignal): Promise<Map<string, number | null>>;
  change(changes: readonly AccessChange[], signal: AbortSignal): Promise<void>;
}

/** Talks to one switch. Calls never overlap. */
export interface SwitchDriver {
  /** Tells this switch from any other. */
  readonly endpoint: string;
  /** Answers for each of the ports, or throws. */
  read(ports: readonly string[], signal: AbortSignal): Promise<Map<string, Allowed>>;
  change(changes: readonly PortChange[], signal: AbortSignal): Promise<void>;
  readonly access?: AccessDriver | undefined;
  /** The plan does not say how to read or change its trunks. */
  readonly isOnlyForNodes?: boolean;
}

/** Checks a switch's settings in the plan. It does not call the switch. */
export type DriverFactory = (settings: Entry) => SwitchDriver;
