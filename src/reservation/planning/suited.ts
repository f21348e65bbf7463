import type { Amounts } from '../../placement/index.ts';
import { BoundedCache } from '../../platform/index.ts';
import type { Machine } from '../machines/machine.ts';
import { type Ground, matches, wishesOf } from './ground.ts';

const MOST_TERMS_KEPT = 200;

/** Terms that every machine meets. */
export const ANY_TERMS = JSON.stringify({ conditions: [] });

/** A change to a machine makes a new list of them all, so what is known of a list stays true. */
const byList = new WeakMap<readonly Machine[], BoundedCache<readonly Machine[]>>();

/** The working machines that match. */
export function findSuited(ground: Ground, terms: string, each: Amounts | null): readonly Machine[] {
  const wishes = wishesOf(terms);
  const search = (): Machine[] =>
    ground.machines.filter((machine) => !machine.fault && matches(ground, machine, wishes, each));
  // These are the ledger's to say, and change while the list does not.
  if (each !== null || wishes.roomFor || wishes.traits) return search();

  const known = byList.get(ground.machines) ?? new BoundedCache(MOST_TERMS_KEPT);
  byList.set(ground.machines, known);
  const suited = known.get(terms) ?? search();
  known.set(terms, suited);
  return suited;
}
