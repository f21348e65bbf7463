import type { Engine, Reader } from '../database.ts';
import { quoted, type Table } from './tables.ts';

/** A row may hold 64 KiB of user data, and a statement only so many parameters. */
const PAGE_ROWS = 200;

export type Value = string | number | null;
type Row = Readonly<Record<string, Value>>;

/** The little that reading and writing whole tables cannot say in shared SQL. */
interface EngineSql {
  /** At least one page, which may be empty. */
  pages(reader: Reader, table: Table): AsyncIterable<Row[]>;
  /** The highest number that the table has given out, also to a row that is gone. */
  lastSerial(reader: Reader, table: Table): Promise<number | undefined>;
  setLastSerial(tx: Reader, table: Table, last: number): Promise<void>;
  /** Lets `load` insert rows in any order, and checks the foreign keys afterwards. */
  checkingKeysLater(tx: Reader, load: () => Promise<void>): Promise<void>;
}

const sqlite: EngineSql = {
  async *pages(reader, { name, columns, sqliteKey }) {
    const key = quoted(...sqliteKey);
    const keyAsNamed = sqliteKey.map((column, index) => `${quoted(column)} as "key ${index}"`);
    const select = `select ${quoted(...columns)}, ${keyAsNamed.join()} from ${quoted(name)}`;
    let after: unknown[] = [];
    while (true) {
      const where = after.length > 0 ? `where (${key}) > (${after.map(() => '?').join()})` : '';
      const rows = await reader.run<Row>(`${select} ${where} order by ${key} limit ${PAGE_ROWS}`, after);
      yield rows;
      if (rows.length < PAGE_ROWS) return;
      after = sqliteKey.map((_, index) => rows.at(-1)?.[`key ${index}`]);
    }
  },

  async lastSerial(reader, { name }) {
    const [row] = await reader.run<{ seq: number }>('select seq from sqlite_sequence where name = ?', [name]);
    return row?.seq || undefined;
  },

  async setLastSerial(tx, { name }, last) {
    await tx.run('delete from sqlite_sequence where name = ?', [name]);
    await tx.run('insert into sqlite_sequence (name, seq) values (?, cast(? as integer))', [name, last]);
  },

  // The connection of `inNewSqlite` does not check them by itself.
  async checkingKeysLater(tx, load) {
    await load();
    const [broken] = await tx.run<Row>('select * from pragma_foreign_key_check limit 1', []);
    if (broken) throw new Error(`a row of ${broken.table} refers to one that ${broken.parent} lacks`);
  },
};

const postgres: EngineSql = {
  async *pages(reader, { name, columns }) {
    const cursor = quoted(`all ${name}`);
    await reader.run(`declare ${cursor} cursor for select ${quoted(...columns)} from ${quoted(name)}`, []);
    while (true) {
      const rows = await reader.run<Row>(`fetch ${PAGE_ROWS} from ${cursor}`, []);
      yield rows;
      if (rows.length < PAGE_ROWS) break;
    }
    await reader.run(`close ${cursor}`, []);
  },

  async lastSerial(reader, { name, serial }) {
    const statement = 'select pg_sequence_last_value(pg_get_serial_sequence(?, ?)::regclass) as last';
    const [row] = await reader.run<{ last: number | null }>(statement, [name, serial]);
    return row?.last ?? undefined;
  },

  async setLastSerial(tx, { name, serial }, last) {
    await tx.run('select setval(pg_get_serial_sequence(?, ?), ?)', [name, serial, last]);
  },

  // As pg_restore does it: Berth's keys are not deferrable, and some tables refer to themselves.
  async checkingKeysLater(tx, load) {
    const keys = await tx.run<{ owner: string; name: string; definition: string }>(
      `select conrelid::regclass::text as owner, conname as name, pg_get_constraintdef(oid) as definition
        from pg_constraint where contype = 'f'
        and connamespace = (select oid from pg_namespace where nspname = current_schema()) order by oid`,
      [],
    );
    for (const { owner, name } of keys)
      await tx.run(`alter table ${owner} drop constraint ${quoted(name)}`, []);
    await load();
    for (const { owner, name, definition } of keys) {
      await tx.run(`alter table ${owner} add constraint ${quoted(name)} ${definition}`, []);
    }
  },
};

export const ENGINE_SQL: Readonly<Record<Engine, EngineSql>> = { sqlite, postgres };
