import { randomUUID } from 'node:crypto';
import type { SelectQueryBuilder } from 'kysely';
import {
  canonicalUuid,
  conflict,
  fetchPage,
  flag,
  notFound,
  type Page,
  type PageRequest,
  type Reader,
  type Transaction,
  tablesOf,
} from '../platform/index.ts';
import type { Json } from './nodes/node.ts';
import type { BaremetalTables } from './schema.ts';

type Row = Record<string, unknown>;
type AnyTables = Record<string, Row>;

export type Selection = SelectQueryBuilder<AnyTables, string, Row>;

/** Values that columns must equal. An undefined one asks for nothing. */
export type Matches<Item> = { readonly [Column in keyof Item]?: Item[Column] | undefined };

export interface Stamped {
  readonly id: string;
  readonly extra: Json;
  readonly created_at: number;
  readonly updated_at: number | null;
}

export type Fields<Item> = Omit<Item, 'id' | 'created_at' | 'updated_at'>;
export type Draft<Item> = Fields<Item> & { readonly id?: string | undefined };

export interface RecordShape<Item> {
  readonly table: keyof BaremetalTables;
  /** How messages name one. */
  readonly noun: string;
  readonly json: readonly (keyof Item & string)[];
  readonly flags: readonly (keyof Item & string)[];
  /** Besides the id. With `name` among them, a record can be found by its name. */
  readonly unique: readonly (keyof Item & string)[];
}

const sql = tablesOf<AnyTables>();

const WIRE_NAMES: Readonly<Record<string, string>> = { id: 'UUID', address: 'MAC address' };

/** Holds a value of a column, so that no other transaction gives it to a row or takes it from one. */
export function lockKey(
  tx: Transaction,
  table: keyof BaremetalTables,
  column: string,
  value: string,
  mode?: 'shared',
): Promise<void> {
  tx.relaxLockOrder();
  return tx.lock('node-name', `${table}/${column}/${value}`, mode);
}

/** A 409 if a row has one of the values already. Otherwise they are held for the caller. */
export async function claimKeys(
  tx: Transaction,
  { table, noun }: { readonly table: keyof BaremetalTables; readonly noun: string },
  keys: Readonly<Row>,
): Promise<void> {
  for (const [column, value] of Object.entries(keys)) {
    if (typeof value !== 'string') continue;
    await lockKey(tx, table, column, value);
    const taken = await sql(tx).selectFrom(table).select('id').where(column, '=', value).executeTakeFirst();
    if (taken)
      throw conflict(`Another ${noun} with ${WIRE_NAMES[column] ?? column} ${value} already exists.`);
  }
}

/** The SQL of the module's plain tables. Nodes have their own. */
export class Records<Item extends Stamped> {
  readonly #shape: RecordShape<Item>;

  constructor(shape: RecordShape<Item>) {
    this.#shape = shape;
  }

  async all(reader: Reader, matches: Matches<Item>): Promise<Item[]> {
    const rows = await this.#matching(this.#everyRow(reader), matches).orderBy('number').execute();
    return rows.map((row) => this.#decode(row));
  }

  async find(reader: Reader, idOrName: string): Promise<Item | undefined> {
    const id = canonicalUuid(idOrName);
    if (id === undefined && !this.#shape.unique.some((column) => column === 'name')) return undefined;
    const [item] = await this.all(reader, (id ? { id } : { name: idOrName }) as Matches<Item>);
    return item;
  }

  missing(idOrName: string): Error {
    return notFound(`The ${this.#shape.noun} ${idOrName} could not be found.`);
  }

  async require(reader: Reader, idOrName: string): Promise<Item> {
    const item = await this.find(reader, idOrName);
    if (!item) throw this.missing(idOrName);
    return item;
  }

  /** For records that no node's lock covers. */
  async lock(tx: Transaction, idOrName: string): Promise<Item> {
    const { id } = await this.require(tx, idOrName);
    await lockKey(tx, this.#shape.table, 'id', id);
    return this.require(tx, id);
  }

  /** `confine` narrows the table to what the caller may see, for the marker too. */
  async page(
    reader: Reader,
    matches: Matches<Item>,
    request: PageRequest,
    confine: (rows: Selection) => Selection = (rows) => rows,
  ): Promise<Page<Item>> {
    const visible = confine(this.#everyRow(reader));
    const findMarker = (id: string): Promise<Row | undefined> =>
      visible.where('id', '=', id).executeTakeFirst();
    const page = await fetchPage(this.#matching(visible, matches), request, findMarker, 'number');
    return { ...page, items: page.items.map((row) => this.#decode(row)) };
  }

  async insert(tx: Transaction, now: number, draft: Draft<Item>): Promise<Item> {
    await claimKeys(tx, this.#shape, { id: draft.id, ...this.#keysIn(draft) });
    const item = { ...draft, id: draft.id ?? randomUUID(), created_at: now, updated_at: null };
    await sql(tx).insertInto(this.#shape.table).values(this.#encode(item)).execute();
    return item as unknown as Item;
  }

  async update(tx: Transaction, now: number, item: Item, change: Partial<Fields<Item>>): Promise<Item> {
    if (Object.keys(change).length === 0) return item;
    await claimKeys(tx, this.#shape, this.#keysIn(change, item));
    const stamped = { ...change, updated_at: now };
    await sql(tx)
      .updateTable(this.#shape.table)
      .set(this.#encode(stamped))
      .where('id', '=', item.id)
      .execute();
    return { ...item, ...stamped };
  }

  async remove(tx: Transaction, id: string): Promise<void> {
    await sql(tx).deleteFrom(this.#shape.table).where('id', '=', id).execute();
  }

  #keysIn(fields: Row, before?: Item): Row {
    const fresh = this.#shape.unique.filter((column) => fields[column] !== before?.[column]);
    return Object.fromEntries(fresh.map((column) => [column, fields[column]]));
  }

  #everyRow(reader: Reader): Selection {
    return sql(reader).selectFrom<string>(this.#shape.table).selectAll() as Selection;
  }

  #matching(rows: Selection, matches: Matches<Item>): Selection {
    return rows.where((where) => where.and(matches as Row));
  }

  #encode(fields: Row): Row {
    const row = { ...fields };
    for (const column of this.#shape.json) {
      if (column in row) row[column] = JSON.stringify(row[column]);
    }
    for (const column of this.#shape.flags) {
      if (column in row) row[column] = flag(row[column] === true);
    }
    return row;
  }

  #decode({ number: _number, ...row }: Row): Item {
    for (const column of this.#shape.json) row[column] = JSON.parse(row[column] as string);
    for (const column of this.#shape.flags) row[column] = row[column] === 1;
    return row as unknown as Item;
  }
}
