import type { Transaction } from '../../platform/index.ts';
import { type Provider, type Stock, stockOf, type Writer } from '../model.ts';
import { isDevice, isOneTimeUse, wholeReserved } from '../providers/devices.ts';

/** The stocks that each open transaction has claimed from, as they were before it did. */
const untouchedStocks = new WeakMap<Transaction, Map<string, Stock>>();

function stockAfterUse(tx: Transaction, key: string, before: Stock, after: Stock): Stock {
  if (after.used === before.used) return after;
  const untouched = untouchedStocks.get(tx) ?? new Map<string, Stock>();
  untouchedStocks.set(tx, untouched);
  if (before.used === 0) untouched.set(key, before);

  // No guest can have had what one transaction both claims and gives back.
  const unused = after.used === 0 ? untouched.get(key) : undefined;
  return unused ? stockOf({ ...after, reserved: unused.reserved }, 0) : wholeReserved(after);
}

/**
 * A one-time-use provider is wholly reserved by a claim, and left so when the claim ends. The API's claims on
 * providers that Berth did not make are exempt: as upstream, reserving those is up to their own Nova.
 */
export function reserveIfUsed(
  tx: Transaction,
  writer: Writer,
  before: Provider,
  after: Map<string, Stock>,
): void {
  if (!isOneTimeUse(before) || (writer === 'api' && !isDevice(before))) return;
  for (const [resourceClass, stock] of after) {
    const key = `${before.id}/${resourceClass}`;
    after.set(resourceClass, stockAfterUse(tx, key, before.stock.get(resourceClass) ?? stock, stock));
  }
}
