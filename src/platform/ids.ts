import { randomUUID } from 'node:crypto';

const CLUSTER_MS = 250;
const CLUSTER_DIGITS = 3;

/**
 * A UUID for rows that are made in great numbers. Its first digits follow the clock, round and round, so rows that
 * share a commit also share a few pages of each index, where random ids would take a page each. The rest is random.
 * UUIDv7 would not do, as interfaces are named for the start of an id.
 */
export function clusteredUuid(now: number): string {
  const cluster = Math.floor(now / CLUSTER_MS) % 16 ** CLUSTER_DIGITS;
  return cluster.toString(16).padStart(CLUSTER_DIGITS, '0') + randomUUID().slice(CLUSTER_DIGITS);
}

/** A number from the random end of a UUID. */
export function seedOf(uuid: string): number {
  return Number.parseInt(uuid.slice(-7), 16);
}
