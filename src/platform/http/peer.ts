import type { IncomingMessage } from 'node:http';
import { type BlockList, isIP, isIPv6 } from 'node:net';
import type { TLSSocket } from 'node:tls';

const HOST_HEADER = /^([\w.-]+|\[[0-9a-f:.]+\])(:\d{1,5})?$/i;

/** The client of a request, behind whatever proxies and replicas. */
export interface Peer {
  readonly address: string;
  /** Scheme and host as the client addressed them, for links. */
  readonly origin: string;
}

/** How clients reach Berth, when that is not directly. */
export interface Exposure {
  readonly publicUrl?: string | undefined;
  /** Only these are believed about who their client is. */
  readonly trustedProxies?: BlockList | undefined;
}

const peers = new WeakMap<IncomingMessage, Peer>();

export function authorityOf(host: string, port: number | undefined): string {
  return `${isIPv6(host) ? `[${host}]` : host}:${port}`;
}

function unmapped(address: string): string {
  return address.trim().replace(/^::ffff:(?=\d+\.)/i, '');
}

function isTrusted(address: string, proxies: BlockList | undefined): boolean {
  return proxies?.check(address, isIPv6(address) ? 'ipv6' : 'ipv4') ?? false;
}

/** Each proxy appends its own client, so what stands left of the first stranger may be made up. */
function clientBehind(proxy: string, request: IncomingMessage, proxies: BlockList | undefined): string {
  const hops = String(request.headers['x-forwarded-for'] ?? '').split(',');
  let client = proxy;
  for (const hop of hops.map(unmapped).reverse()) {
    if (!isIP(hop) || !isTrusted(client, proxies)) break;
    client = hop;
  }
  return client;
}

export function peerBehind(request: IncomingMessage, { publicUrl, trustedProxies }: Exposure): Peer {
  const { headers, socket } = request;
  const neighbour = unmapped(socket.remoteAddress ?? '');
  const isProxied = isTrusted(neighbour, trustedProxies);
  const isSecure = (socket as TLSSocket).encrypted || (isProxied && headers['x-forwarded-proto'] === 'https');
  const named = headers.host ?? '';
  const host = HOST_HEADER.test(named) ? named : authorityOf(socket.localAddress ?? '', socket.localPort);
  return {
    address: isProxied ? clientBehind(neighbour, request, trustedProxies) : neighbour,
    origin: publicUrl ?? `${isSecure ? 'https' : 'http'}://${host}`,
  };
}

export function notePeer(request: IncomingMessage, peer: Peer): void {
  peers.set(request, peer);
}

export function peerOf(request: IncomingMessage): Peer {
  return peers.get(request) ?? peerBehind(request, {});
}
