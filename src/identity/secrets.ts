import { createHash, randomBytes, scrypt, timingSafeEqual } from 'node:crypto';
import { limiter } from '../platform/index.ts';

/** scrypt's N, which makes one hash take 32 MiB. Each hash records its own, so this may be raised. */
const COST = 2 ** 15;
const KEY_BYTES = 32;

const inTurn = limiter(2, 500, 'Too many passwords are being checked. Try again.');

function deriveKey(password: string, salt: string, cost: number): Promise<Buffer> {
  const options = { N: cost, r: 8, p: 1, maxmem: 2048 * cost };
  return new Promise((resolve, reject) => {
    scrypt(password, salt, KEY_BYTES, options, (error, key) => (error ? reject(error) : resolve(key)));
  });
}

export async function hashPassword(password: string): Promise<string> {
  const salt = randomBytes(16).toString('hex');
  const key = await inTurn(() => deriveKey(password, salt, COST));
  return ['scrypt', COST, salt, key.toString('hex')].join('$');
}

/**
 * Does the same work when there is no hash, so that the time taken does not tell which users exist. `admit` runs when
 * the wait for a turn is over, and throws to refuse.
 */
export async function passwordMatches(
  password: string,
  hash: string | null | undefined,
  admit?: () => void,
): Promise<boolean> {
  const [, cost = COST, salt = '', expected] = hash?.split('$') ?? [];
  const key = await inTurn(() => {
    admit?.();
    return deriveKey(password, salt, Number(cost));
  });
  return expected !== undefined && timingSafeEqual(key, Buffer.from(expected, 'hex'));
}

/** Hexadecimal, because a command line would take a leading dash for an option. */
export function newSecret(): string {
  return randomBytes(32).toString('hex');
}

/** Tokens are random and long, so a fast hash hides them as well as a slow one. */
export function hashToken(token: string): string {
  return createHash('sha256').update(token).digest('hex');
}
