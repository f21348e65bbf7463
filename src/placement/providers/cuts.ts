import type { Transaction } from '../../platform/index.ts';
import { bookableOf } from '../holds/capacity.ts';
import { capacityOf, freeOf, type Provider, type Stock } from '../model.ts';
import type { Tree } from '../search/forest.ts';

// What was there when capacity was cut. Only the audit reads it, to tell an operator's doing from a wrong admission.

const SAVE_OVERDRAFT = `insert into overdrafts (provider_id, resource_class, used) values (?, ?, ?)
  on conflict (provider_id, resource_class) do update set used = excluded.used`;
const LOWER_OVERDRAFT =
  'update overdrafts set used = ? where provider_id = ? and resource_class = ? and used > ?';
const END_OVERDRAFT = 'delete from overdrafts where provider_id = ? and resource_class = ?';
const SAVE_FORMER_CAPACITY = `insert into former_capacities (root_id, resource_class, amount) values (?, ?, ?)
  on conflict (root_id, resource_class) do update set amount = excluded.amount
  where former_capacities.amount < excluded.amount`;

/** A claim on what is for one-time use cuts its capacity too, after it was admitted to what there was. */
function isCut(before: Stock, after: Stock): boolean {
  return capacityOf(after) < capacityOf(before) && after.used <= Math.max(before.used, capacityOf(before));
}

/** An overdraft begins with a cut, only falls, and ends when usage fits. Within capacity, this costs no statement. */
export async function followOverdrafts(
  tx: Transaction,
  before: Provider | undefined,
  after: Provider,
): Promise<void> {
  for (const [resourceClass, stock] of after.stock) {
    const earlier = before?.stock.get(resourceClass);
    const key = [after.id, resourceClass];
    if (freeOf(stock) >= 0) {
      if (earlier && freeOf(earlier) < 0) await tx.run(END_OVERDRAFT, key);
    } else if (!earlier || isCut(earlier, stock)) {
      await tx.run(SAVE_OVERDRAFT, [...key, stock.used]);
    } else if (stock.used < earlier.used) {
      await tx.run(LOWER_OVERDRAFT, [stock.used, ...key, stock.used]);
    }
  }
}

/** Keeps the most that a reservable tree has had to book, before one of its providers changes or goes. */
export async function noteFormerCapacity(
  tx: Transaction,
  tree: Tree | undefined,
  before: Provider,
  after: Provider | undefined,
): Promise<void> {
  if (!tree?.root.reservable) return;
  const others = tree.members.filter(({ id }) => id !== before.id);
  const left = bookableOf(after ? [...others, after] : others);
  for (const [resourceClass, amount] of Object.entries(bookableOf([...others, before]))) {
    if (amount > (left[resourceClass] ?? 0))
      await tx.run(SAVE_FORMER_CAPACITY, [tree.root.id, resourceClass, amount]);
  }
}

export async function renameClassOfCuts(tx: Transaction, from: string, to: string): Promise<void> {
  await tx.run('update overdrafts set resource_class = ? where resource_class = ?', [to, from]);
  await tx.run('delete from former_capacities where resource_class = ?', [to]);
  await tx.run('update former_capacities set resource_class = ? where resource_class = ?', [to, from]);
}
