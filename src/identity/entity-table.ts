import { randomUUID } from 'node:crypto';
import { conflict, notFound, type Reader, type Transaction, tablesOf } from '../platform/index.ts';
import type { Entity, IdentityTables, NamedEntity } from './schema.ts';

type Columns = Record<string, unknown>;

/** Columns and the values that they must have. An undefined value asks for nothing. */
export type Filter<Row> = { readonly [Column in keyof Row]?: Row[Column] | undefined };

const anyTable = tablesOf<Record<string, Columns>>();

function definedEntries(columns: object): [string, unknown][] {
  return Object.entries(columns).filter(([, value]) => value !== undefined);
}

/** Keystone's ids are UUIDs without the dashes. */
export function newId(): string {
  return randomUUID().replaceAll('-', '');
}

export function byId<Row extends Entity>(rows: readonly Row[]): Map<string, Row> {
  return new Map(rows.map((row) => [row.id, row]));
}

/** The SQL that every table of rows with an id has in common. */
export class EntityTable<Row extends Entity> {
  readonly #table: string;
  protected readonly noun: string;

  constructor(table: keyof IdentityTables, noun: string) {
    this.#table = table;
    this.noun = noun;
  }

  /** In the order of their ids. */
  async list(reader: Reader, filter: Filter<Row> = {}): Promise<Row[]> {
    let query = anyTable(reader).selectFrom(this.#table).selectAll().orderBy('id');
    for (const [column, value] of definedEntries(this.columnsToMatch(filter))) {
      query = query.where(column, value === null ? 'is' : '=', value);
    }
    return (await query.execute()) as Row[];
  }

  async find(reader: Reader, id: string): Promise<Row | undefined> {
    const query = anyTable(reader).selectFrom(this.#table).selectAll().where('id', '=', id);
    return (await query.executeTakeFirst()) as Row | undefined;
  }

  async get(reader: Reader, id: string): Promise<Row> {
    const row = await this.find(reader, id);
    if (!row) throw notFound(`Could not find ${this.noun}: ${id}.`);
    return row;
  }

  async insert(tx: Transaction, row: Row): Promise<Row> {
    const stored = await this.admit(tx, row);
    await anyTable(tx)
      .insertInto(this.#table)
      .values(stored as Columns)
      .execute();
    return stored;
  }

  /** A change that is undefined leaves its column as it is. */
  async update(tx: Transaction, row: Row, changes: Filter<Row>): Promise<Row> {
    const stored = await this.admit(tx, { ...row, ...Object.fromEntries(definedEntries(changes)) });
    const { id, ...columns } = stored;
    await anyTable(tx)
      .updateTable(this.#table)
      .set(columns as Columns)
      .where('id', '=', id)
      .execute();
    return stored;
  }

  async delete(tx: Transaction, row: Row): Promise<void> {
    await anyTable(tx).deleteFrom(this.#table).where('id', '=', row.id).execute();
  }

  protected columnsToMatch(filter: Filter<Row>): object {
    return filter;
  }

  /** Returns the row as it is to be stored, or refuses it. */
  protected async admit(_tx: Transaction, row: Row): Promise<Row> {
    return row;
  }
}

/** Made here and not in SQL, because the two engines disagree on the case of letters outside ASCII. */
export function nameKey(name: string): string {
  return name.trim().toLowerCase();
}

/** Names keep their case, but are matched, and are unique, without regard to it. */
export class NamedTable<Row extends NamedEntity> extends EntityTable<Row> {
  async findByName(reader: Reader, name: string, domainId: string | null): Promise<Row | undefined> {
    const [row] = await this.list(reader, { name, domain_id: domainId } as Filter<Row>);
    return row;
  }

  protected override columnsToMatch({ name, ...others }: Filter<Row>): object {
    return { ...others, name_key: name === undefined ? undefined : nameKey(name) };
  }

  protected override async admit(tx: Transaction, row: Row): Promise<Row> {
    const namesake = await this.findByName(tx, row.name, row.domain_id);
    if (namesake && namesake.id !== row.id) {
      const reason = `Duplicate entry found with name ${namesake.name}`;
      throw conflict(`Conflict occurred attempting to store ${this.noun} - ${reason}.`);
    }
    return { ...row, name: row.name.trim(), name_key: nameKey(row.name) };
  }
}
