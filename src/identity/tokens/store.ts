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

export async function deleteTokensOfUser(tx: Transaction, userId: string): Promise<void> {
  await sql(tx).deleteFrom('auth_tokens').where('user_id', '=', userId).execute();
}

/** Those scoped to a project or domain and, for a domain, those of its projects and its users. */
export async function deleteTokensWithin(tx: Transaction, targetId: string): Promise<void> {
  const projectIds = sql(tx).selectFrom('projects').select('id').where('domain_id', '=', targetId);
  const userIds = sql(tx).selectFrom('users').select('id').where('domain_id', '=', targetId);
  await sql(tx)
    .deleteFrom('auth_tokens')
    .where((row) =>
      row.or([
        row('target_id', '=', targetId),
        row('target_id', 'in', projectIds),
        row('user_id', 'in', userIds),
      ]),
    )
    .execute();
}
