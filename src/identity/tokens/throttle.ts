import ipaddr from 'ipaddr.js';
import { BoundedCache, type Clock, retryLater } from '../../platform/index.ts';
import { nameKey } from '../entity-table.ts';
import { hashToken, passwordMatches } from '../secrets.ts';
import type { Reference } from './references.ts';

/** So many failures are let through at once, and after them one in each interval. */
interface Allowance {
  readonly failures: number;
  readonly intervalMs: number;
}

const FOR_ACCOUNT_AT_ADDRESS: Allowance = { failures: 10, intervalMs: 60_000 };
const FOR_ADDRESS: Allowance = { failures: 100, intervalMs: 6000 };
const FOR_ACCOUNT: Allowance = { failures: 50, intervalMs: 60_000 };
const REMEMBERED_KEYS = 50_000;

/** Whoever has one IPv6 address has its whole /64. */
function networkOf(address: string): string {
  if (!ipaddr.IPv6.isValid(address)) return address;
  return ipaddr.IPv6.parse(address).parts.slice(0, 4).join(':');
}

/** Counts failures, and forgets one in each interval. */
class Failures {
  readonly #allowance: Allowance;
  /** When the last of a key's failures will have been forgotten. */
  readonly #clearAt = new BoundedCache<number>(REMEMBERED_KEYS);

  constructor(allowance: Allowance) {
    this.#allowance = allowance;
  }

  add(key: string, now: number): void {
    this.#clearAt.set(key, Math.max(this.#clearAt.get(key) ?? 0, now) + this.#allowance.intervalMs);
  }

  has(key: string, now: number): boolean {
    return (this.#clearAt.get(key) ?? 0) > now;
  }

  waitMs(key: string, now: number): number {
    const { failures, intervalMs } = this.#allowance;
    return (this.#clearAt.get(key) ?? 0) - (failures - 1) * intervalMs - now;
  }
}

export interface Attempt {
  readonly address: string;
  /** A user or an application credential. */
  readonly account: Reference;
  readonly secret: string;
}

/**
 * An account goes by what the request calls it, and not by what that resolves to. Otherwise two spellings would share
 * their failures only if the account exists. The domain is left out, because it too has two spellings.
 */
function spellingOf({ id, name = '' }: Reference): string {
  if (id !== undefined) return `id ${id}`;
  return `name ${nameKey(name)}`;
}

/** Slows the guessing of passwords and secrets. A success forgives nothing, or it would renew a neighbour's guesses. */
export class LoginThrottle {
  readonly #clock: Clock;
  readonly #ofPair = new Failures(FOR_ACCOUNT_AT_ADDRESS);
  readonly #ofAddress = new Failures(FOR_ADDRESS);
  readonly #ofAccount = new Failures(FOR_ACCOUNT);

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** Whether the secret is that of the hash, or a 429. */
  async matches(attempt: Attempt, hash: string | null | undefined): Promise<boolean> {
    const address = networkOf(attempt.address);
    // A digest, because a name can be as long as a request.
    const account = hashToken(spellingOf(attempt.account));
    const pair = `${account} ${address}`;
    const admit = (): void => {
      const now = this.#clock.now();
      const waits = [this.#ofPair.waitMs(pair, now), this.#ofAddress.waitMs(address, now)];
      // Strangers must not lock a user out, so an account under attack refuses only those who have got it wrong.
      if (this.#ofPair.has(pair, now)) waits.push(this.#ofAccount.waitMs(account, now));
      const seconds = Math.ceil(Math.max(...waits) / 1000);
      if (seconds > 0) throw retryLater(429, `Too many failed logins. Try again in ${seconds} s.`, seconds);
    };

    admit();
    // And again after the queue, or guesses that are sent all at once would all be tried.
    if (await passwordMatches(attempt.secret, hash, admit)) return true;
    const now = this.#clock.now();
    this.#ofPair.add(pair, now);
    this.#ofAddress.add(address, now);
    this.#ofAccount.add(account, now);
    return false;
  }
}
