import type { Reader, Transaction } from '../../platform/index.ts';
import { type PasswordLink, sql } from '../schema.ts';

export function findLink(reader: Reader, hash: string): Promise<PasswordLink | undefined> {
  return sql(reader).selectFrom('password_links').selectAll().where('hash', '=', hash).executeTakeFirst();
}

export async function deleteLinkOfUser(tx: Transaction, userId: string): Promise<void> {
  await sql(tx).deleteFrom('password_links').where('user_id', '=', userId).execute();
}

export async function replaceLink(tx: Transaction, link: PasswordLink): Promise<void> {
  await deleteLinkOfUser(tx, link.user_id);
  await sql(tx).insertInto('password_links').values(link).execute();
}

export async function deleteLinksInDomain(tx: Transaction, domainId: string): Promise<void> {
  const userIds = sql(tx).selectFrom('users').select('id').where('domain_id', '=', domainId);
  await sql(tx).deleteFrom('password_links').where('user_id', 'in', userIds).execute();
}
