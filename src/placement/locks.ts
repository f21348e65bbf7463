import type { Transaction } from '../platform/index.ts';

/**
 * Guards which classes and traits exist, and the shape of the trees. Whoever builds on them shares it, and
 * whoever changes them has it alone. Claims do not need it.
 */
export function lockLayout(tx: Transaction, mode: 'shared' | 'exclusive'): Promise<void> {
  return tx.lock('placement-layout', 'all', mode);
}

/** Guards the holds and all that rests on them. Whoever changes one has it alone, and whoever uses one shares it. */
export function lockCalendar(tx: Transaction, mode: 'shared' | 'exclusive'): Promise<void> {
  return tx.lock('calendar', 'all', mode);
}
