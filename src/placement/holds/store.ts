import {
  BoundedCache,
  batchesOf,
  insertRows,
  type Reader,
  runForKeys,
  type Transaction,
} from '../../platform/index.ts';
import type { Amounts, Hold, Tenure } from './hold.ts';

/** What the consumers of one tenure have of one class on one tree. */
export interface TenureUsage {
  readonly rootId: string;
  readonly tenure: Tenure | null;
  readonly resourceClass: string;
  readonly amount: number;
}

type HoldRow = Omit<Hold, 'each'> & { readonly each: string | null };

const PAGE_SIZE = 20_000;
const SELECT_HOLDS = `select holder_id as "holderId", root_id as "rootId", kind, start_at as "start", end_at as "end",
  amounts as "each", units, granted, terms from holds`;
const INSERT_HOLDS =
  'insert into holds (holder_id, root_id, kind, start_at, end_at, amounts, units, granted, terms)';

/** Hundreds of thousands of holds repeat the same few texts, and share one copy of each in memory. */
const texts = new BoundedCache<string>(200_000);
const shapes = new BoundedCache<Amounts>(10_000);

function remembered<Value>(cache: BoundedCache<Value>, text: string, make: () => Value): Value {
  const known = cache.get(text);
  if (known !== undefined) return known;
  const made = make();
  cache.set(text, made);
  return made;
}

function shared<Text extends string>(text: Text): Text {
  return remembered(texts, text, () => text) as Text;
}

function holdOf({ holderId, rootId, kind, start, end, each, units, granted, terms }: HoldRow): Hold {
  return {
    holderId: shared(holderId),
    rootId: shared(rootId),
    kind: shared(kind),
    start,
    end,
    each: each === null ? null : remembered(shapes, each, () => JSON.parse(each)),
    units,
    granted,
    terms: terms === null ? null : shared(terms),
  };
}

export async function loadAllHolds(reader: Reader): Promise<Hold[]> {
  const statement = `${SELECT_HOLDS} where (holder_id, root_id) > (?, ?) order by holder_id, root_id limit ${PAGE_SIZE}`;
  const holds: Hold[] = [];
  while (true) {
    const last = holds.at(-1);
    const rows = await reader.run<HoldRow>(statement, [last?.holderId ?? '', last?.rootId ?? '']);
    for (const row of rows) holds.push(holdOf(row));
    if (rows.length < PAGE_SIZE) return holds;
  }
}

/** Those of the trees' holds that overlap the interval. */
export async function loadHolds(
  reader: Reader,
  rootIds: readonly string[],
  start: number,
  end: number,
): Promise<Hold[]> {
  const statement = `${SELECT_HOLDS} where end_at > ? and start_at < ? and root_id in`;
  return (await runForKeys<HoldRow>(reader, statement, rootIds, [start, end])).map(holdOf);
}

/** Gives how many of them there were. */
export async function deleteHolds(tx: Transaction, holds: readonly Hold[]): Promise<number> {
  let count = 0;
  for (const batch of batchesOf(holds)) {
    const keys = batch.map(() => '(?, ?)').join();
    const statement = `delete from holds where (holder_id, root_id) in (values ${keys}) returning 1`;
    const parameters = batch.flatMap(({ holderId, rootId }) => [holderId, rootId]);
    count += (await tx.run(statement, parameters)).length;
  }
  return count;
}

export async function insertHolds(tx: Transaction, holds: readonly Hold[]): Promise<void> {
  const rows = holds.map(({ holderId, rootId, kind, start, end, each, units, granted, terms }) => {
    return [holderId, rootId, kind, start, end, each && JSON.stringify(each), units, granted, terms];
  });
  await insertRows(tx, INSERT_HOLDS, rows);
}

/** One entry for each allocation on the trees. */
export function loadTenureUsage(reader: Reader, rootIds: readonly string[]): Promise<TenureUsage[]> {
  const statement = `select root_id as "rootId", tenure, resource_class as "resourceClass", amount
    from providers join allocations on provider_id = providers.id join consumers on consumers.id = consumer_id
    where root_id in`;
  return runForKeys(reader, statement, rootIds);
}
