import { tablesOf } from '../../platform/index.ts';

/** A cleaning that is under way, or the last one if it failed. The row goes when the device is released. */
export interface CleaningRow {
  provider_id: string;
  /** Null while it is under way. */
  failure: string | null;
}

export const sql = tablesOf<{ device_cleanings: CleaningRow }>();

export const DEVICE_TABLES = `
  create table device_cleanings (
    provider_id text primary key references providers (id) on delete cascade,
    failure text
  )`;
