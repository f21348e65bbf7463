import { timingSafeEqual } from 'node:crypto';
import type { IncomingMessage, RequestOptions } from 'node:http';
import { notePeer, peerOf } from '../http/peer.ts';

const SECRET = 'x-berth-relay';
const ADDRESS = 'x-berth-client';
const ORIGIN = 'x-berth-origin';

/** Tells a relay that its request was not looked at, so that it can be sent again. No route answers this. */
export const MISDIRECTED = 421;

/** The lead answers it with 204 for as long as it leads, even while it stops. */
export function probeFor(secret: string): RequestOptions {
  return { method: 'OPTIONS', path: '*', headers: { [SECRET]: secret } };
}

export function isProbe({ method, url }: IncomingMessage): boolean {
  return method === 'OPTIONS' && url === '*';
}

/** What a follower adds to a request that it relays. */
export function relayHeaders(request: IncomingMessage, secret: string): Record<string, string> {
  const { address, origin } = peerOf(request);
  return { [SECRET]: secret, [ADDRESS]: address, [ORIGIN]: origin };
}

export function isRelayed(request: IncomingMessage): boolean {
  return request.headers[SECRET] !== undefined;
}

/** If the request has the secret, its client is from now on the one that it names. */
export function admitRelayed(request: IncomingMessage, secret: string | undefined): boolean {
  if (secret === undefined) return false;
  const { headers } = request;
  const [given, expected] = [Buffer.from(String(headers[SECRET])), Buffer.from(secret)];
  if (given.length !== expected.length || !timingSafeEqual(given, expected)) return false;
  notePeer(request, { address: String(headers[ADDRESS]), origin: String(headers[ORIGIN]) });
  return true;
}
