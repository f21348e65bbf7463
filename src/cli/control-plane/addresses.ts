import { isIPv4 } from 'node:net';
import { networkInterfaces } from 'node:os';
import type { Address } from '../../platform/index.ts';

export function isLoopback(host: string): boolean {
  return host === 'localhost' || host === '::1' || (isIPv4(host) && host.startsWith('127.'));
}

function ownAddresses(): string[] {
  const all = Object.values(networkInterfaces()).flatMap((addresses = []) => addresses);
  return all.map(({ address }) => address).filter((address) => !address.startsWith('fe80:'));
}

/** For a listener on every address, the one that faces the database is the best guess, and any but loopback the next. */
export function addressForReplicas(
  { host, port }: Address,
  facingDatabase: string | undefined,
  others: () => string[] = ownAddresses,
): Address {
  if (host !== '0.0.0.0' && host !== '::') return { host, port };
  const candidates = [...(facingDatabase ? [facingDatabase] : []), ...others()];
  const reachable = candidates.find((address) => !isLoopback(address) && (host === '::' || isIPv4(address)));
  return { host: reachable ?? '127.0.0.1', port };
}
