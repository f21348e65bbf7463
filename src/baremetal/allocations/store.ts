import { Records, type Stamped } from '../records.ts';

export const ALLOCATION_STATES = ['allocating', 'active', 'error'] as const;

/** A request for some node, and then the hold on it. Its id becomes the node's `instance_uuid`. */
export interface Allocation extends Stamped {
  readonly name: string | null;
  readonly node_id: string | null;
  readonly state: (typeof ALLOCATION_STATES)[number];
  readonly last_error: string | null;
  readonly resource_class: string | null;
  readonly traits: readonly string[];
  /** Ids. With none, any node will do. */
  readonly candidate_nodes: readonly string[];
  readonly owner: string | null;
}

export const allocationRecords = new Records<Allocation>({
  table: 'node_allocations',
  noun: 'allocation',
  json: ['extra', 'traits', 'candidate_nodes'],
  flags: [],
  unique: ['name'],
});
