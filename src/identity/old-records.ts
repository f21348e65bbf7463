import type { Prunable } from '../platform/index.ts';

/**
 * Those that no later login has cleared away. A token that was made from another expires no later, so the cascade
 * takes none that still works.
 */
export const EXPIRED_TOKENS: Prunable = { table: 'auth_tokens', key: 'hash', endedAt: 'expires_at' };
