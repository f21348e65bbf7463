/** By resource class. */
export type Amounts = Readonly<Record<string, number>>;

/** A claim on a reservable tree over the half-open interval `[start, end)`. A holder has at most one on a tree. */
export interface Hold {
  readonly holderId: string;
  readonly rootId: string;
  readonly kind: 'lease' | 'cleaning' | 'maintenance';
  readonly start: number;
  readonly end: number;
  /** What one unit takes. Null stands for the whole tree, which is one unit. */
  readonly each: Amounts | null;
  readonly units: number;
  /** How many of the units have been handed over. Only then can the holder's consumers claim here. */
  readonly granted: number;
  /** The holder's own note of where else it would do. Null for a hold that must stay where it is. */
  readonly terms: string | null;
}

/** May use what no hold needs yet, and is removed when one does. */
export const PREEMPTIBLE = 'preemptible';
/** What a tenant has left on a machine. It is never refused, as it is there already. */
export const LEFTOVER = 'leftover';

/** By what right a consumer is on a reservable tree: a holder's id, `PREEMPTIBLE` or `LEFTOVER`. */
export type Tenure = string;
