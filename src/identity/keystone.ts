import type { Static } from 'typebox/type';
import {
  type ApiError,
  type Authenticator,
  BoundedCache,
  type Caller,
  type Clock,
  codeOf,
  optional,
  parseInstant,
  retryLater,
  Type,
  UNVERSIONED,
  validate,
} from '../platform/index.ts';
import { nameKey } from './entity-table.ts';
import { hashToken } from './secrets.ts';

const TIMEOUT_MS = 10_000;
/** How long a token that Keystone has revoked may still work here. */
const CACHE_LIFETIME_MS = 30_000;
const CACHED_TOKENS = 10_000;
/** Anything else is no token of Keystone's, and might be refused there in a way that reads as an outage. */
const PLAUSIBLE_TOKEN = /^[!-~]{1,2048}$/;

const withId = Type.Object({ id: Type.String() });
const replySchema = Type.Object({
  token: Type.Object({
    expires_at: Type.String({ format: 'date-time' }),
    user: withId,
    project: optional(withId),
    domain: optional(withId),
    system: optional(Type.Object({})),
    roles: optional(Type.Array(Type.Object({ name: Type.String() }))),
  }),
});

type KeystoneToken = Static<typeof replySchema>['token'];

function callerOf(token: KeystoneToken): Caller {
  const scopes = ['project', 'domain', 'system'] as const;
  return {
    userId: token.user.id,
    scope: scopes.find((scope) => token[scope] !== undefined) ?? 'unscoped',
    projectId: token.project?.id,
    roles: new Set(token.roles?.map((role) => nameKey(role.name))),
  };
}

function unavailable(reason: string): ApiError {
  return retryLater(503, `The token could not be checked: Keystone ${reason}.`, 5);
}

async function fetchValidation(
  url: string,
  token: string,
  clock: Clock,
): Promise<{ status: number; text: string }> {
  const abort = new AbortController();
  const cancelTimeout = clock.after(TIMEOUT_MS, () => abort.abort());
  try {
    const headers = { 'x-auth-token': token, 'x-subject-token': token, accept: 'application/json' };
    // A redirect would carry the token to wherever it points.
    const response = await fetch(url, { headers, redirect: 'manual', signal: abort.signal });
    return { status: response.status, text: await response.text() };
  } catch (error) {
    if (abort.signal.aborted) throw unavailable('did not answer in time');
    const code = error instanceof Error ? codeOf(error.cause) : undefined;
    throw unavailable(code === undefined ? 'cannot be reached' : `cannot be reached (${code})`);
  } finally {
    cancelTimeout();
  }
}

function parseValidation(text: string): KeystoneToken {
  try {
    const reply = JSON.parse(text);
    validate(replySchema, UNVERSIONED, reply, 'reply');
    return reply.token;
  } catch {
    throw unavailable('answered with something other than a token');
  }
}

/** Has each token validate itself at an existing Keystone, so that Berth needs no account there. */
export function keystoneAuthenticator(url: string, clock: Clock): Authenticator {
  const tokensUrl = `${url.replace(/(\/v3)?\/*$/, '')}/v3/auth/tokens?nocatalog`;
  const cache = new BoundedCache<{ caller: Caller; until: number }>(CACHED_TOKENS);
  /** Checks under way. A service sends many requests with one token, and all miss the cache at the same moment. */
  const pending = new Map<string, Promise<Caller | undefined>>();

  async function check(token: string, hash: string): Promise<Caller | undefined> {
    const askedAt = clock.now();
    const { status, text } = await fetchValidation(tokensUrl, token, clock);
    if (status === 401 || status === 404) return undefined;
    if (status !== 200) throw unavailable(`answered with status ${status}`);
    const validated = parseValidation(text);
    const caller = callerOf(validated);
    const until = Math.min(askedAt + CACHE_LIFETIME_MS, parseInstant(validated.expires_at) ?? askedAt);
    cache.set(hash, { caller, until });
    return caller;
  }

  return async (headers) => {
    const token = headers['x-auth-token']?.toString() ?? '';
    if (!PLAUSIBLE_TOKEN.test(token)) return undefined;
    const hash = hashToken(token);
    const cached = cache.get(hash);
    if (cached && clock.now() < cached.until) return cached.caller;

    const checking = pending.get(hash) ?? check(token, hash).finally(() => pending.delete(hash));
    pending.set(hash, checking);
    return checking;
  };
}
