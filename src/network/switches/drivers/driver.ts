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

/** Talks to one switch. Calls never overlap. */
export interface SwitchDriver {
  /** Tells this switch from any other. */
  readonly endpoint: string;
  /** Answers for each of the ports, or throws. */
  read(ports: readonly string[], signal: AbortSignal): Promise<Map<string, Allowed>>;
  change(changes: readonly PortChange[], signal: AbortSignal): Promise<void>;
}

/** Checks a switch's settings in the plan. It does not call the switch. */
export type DriverFactory = (settings: Entry) => SwitchDriver;
