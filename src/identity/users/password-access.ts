import type { Transaction } from '../../platform/index.ts';
import { deleteLinkOfUser } from '../password-links/store.ts';
import { deleteTokensOfUser } from '../tokens/store.ts';

/** Ends all that must outlive neither a user's password nor the user's being enabled. */
export async function endPasswordAccess(tx: Transaction, userId: string): Promise<void> {
  await deleteTokensOfUser(tx, userId);
  await deleteLinkOfUser(tx, userId);
}
