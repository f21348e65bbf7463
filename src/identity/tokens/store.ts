import type { Reader, Transaction } from '../../platform/index.ts';
import { sql, type Token } from '../schema.ts';

export function findToken(reader: Reader, hash: string): Promise<Token | undefined> {
  return sql(reader).selectFrom('auth_tokens').selectAll().where('hash', '=', hash).executeTakeFirst();
}

export async function insertToken(tx: Transaction, token: Token): Promise<void> {
  await sql(tx).insertInto('auth_tokens').values(token).execute();
}

export async function deleteToken(tx: Transaction, hash: string): Promise<void> {
  await sql(tx).deleteFrom('auth_tokens').where('hash', '=', hash).execute();
}

export async function deleteExpiredTokens(tx: Transaction, now: number): Promise<void> {
  await sql(tx).deleteFrom('auth_tokens').where('expires_at', '<=', now).execute();
}
