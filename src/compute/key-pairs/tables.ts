import type { Generated } from 'kysely';
import { tablesOf } from '../../platform/index.ts';
import type { PublicKey } from '../../protocol/index.ts';

export const KEY_PAIR_TABLES = `
  create table key_pairs (
    id serial primary key,
    user_id text not null,
    name text not null,
    type text not null,
    public_key text not null,
    fingerprint text not null,
    created_at bigint not null,
    unique (user_id, name)
  );`;

export interface KeyPairTable {
  id: Generated<number>;
  user_id: string;
  name: string;
  type: PublicKey['type'];
  public_key: string;
  fingerprint: string;
  created_at: number;
}

export const sql = tablesOf<{ key_pairs: KeyPairTable }>();
