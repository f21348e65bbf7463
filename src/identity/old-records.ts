import type { Prunable } from '../platform/index.ts';

/**
 * Those that no later login has cleared away. A token that was made from another expires no later, so the cascade
 * takes none that still works.
 */
const EXPIRED_TOKENS: Prunable = { table: 'auth_tokens', key: 'hash', endedAt: 'expires_at' };

const EXPIRED_LINKS: Prunable = { table: 'password_links', key: 'hash', endedAt: 'expires_at' };

export const OLD_IDENTITY_RECORDS: readonly Prunable[] = [EXPIRED_TOKENS, EXPIRED_LINKS];
