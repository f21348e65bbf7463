/** One boot of the ramdisk. The row lasts from when the node is expected until it is dismissed. */
export interface RamdiskSessionTable {
  node_id: string;
  /** The IP address that the ramdisk first spoke from. No other is believed after that. */
  address: string | null;
  /** JSON of an `Inventory`. */
  inventory: string | null;
  /** Encrypted. Set once the ramdisk has been given it. */
  token: string | null;
  /** Where the ramdisk takes commands. Set by its first heartbeat. */
  port: number | null;
  /** Where the running step begins in the ramdisk's own list of commands. */
  step_start: number | null;
  /** Why the ramdisk is of no more use. */
  failure: string | null;
}

export const RAMDISK_TABLES = `
  create table ramdisk_sessions (
    node_id text primary key references nodes (id) on delete cascade,
    address text,
    inventory text,
    token text,
    port integer,
    step_start integer,
    failure text
  )`;
