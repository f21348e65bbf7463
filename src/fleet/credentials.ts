import type { IncomingHttpHeaders } from 'node:http';
import { hashToken, newSecret } from '../identity/index.ts';
import { ApiError, conflict, type Platform, type Transaction } from '../platform/index.ts';
import type { HostReport } from '../protocol/index.ts';
import type { Agents } from './agents.ts';
import { type Host, hostOf } from './directory.ts';
import type { Hosts } from './hosts.ts';
import type { JoinTokenRow } from './schema.ts';
import * as store from './store.ts';

const JOIN_TOKEN_LIFETIME_MS = 60 * 60 * 1000;

export interface JoinRequest {
  /** Chosen and saved by the agent before it asks, so that a lost reply loses nothing. */
  readonly secret: string;
  readonly report: HostReport;
  readonly address: string;
}

function bearerDigest(headers: IncomingHttpHeaders): string {
  return hashToken(headers.authorization?.replace(/^Bearer /, '') ?? '');
}

/** Join tokens, and the secrets that agents trade them for. */
export class Credentials {
  readonly #platform: Platform;
  readonly #hosts: Hosts;
  readonly #agents: Agents;

  constructor(platform: Platform, hosts: Hosts, agents: Agents) {
    this.#platform = platform;
    this.#hosts = hosts;
    this.#agents = agents;
  }

  /** A token admits one agent under one name, and voids that name's earlier tokens. */
  async createJoinToken(hostName: string): Promise<{ token: string; expiresAt: number }> {
    const { db, clock } = this.#platform;
    const token = newSecret();
    const expiresAt = clock.now() + JOIN_TOKEN_LIFETIME_MS;
    await db.write(async (tx) => {
      await tx.lock('host', hostName);
      const known = await store.findHost(tx, 'name', hostName);
      if (known && hostOf(known).simulated)
        throw conflict(`The name ${hostName} belongs to a simulated host.`);
      await store.deleteExpiredJoinTokens(tx, clock.now());
      await store.deleteJoinTokens(tx, hostName);
      const row = {
        token_hash: hashToken(token),
        host_name: hostName,
        expires_at: expiresAt,
        spent_on: null,
      };
      await store.insertJoinToken(tx, row);
    });
    return { token, expiresAt };
  }

  join(headers: IncomingHttpHeaders, { secret, report, address }: JoinRequest): Promise<Host> {
    const tokenHash = bearerDigest(headers);
    const secretHash = hashToken(secret);
    return this.#platform.db.write(async (tx) => {
      const { host_name: name } = await this.#usableToken(tx, tokenHash, secretHash);
      await tx.lock('host', name);
      await this.#usableToken(tx, tokenHash, secretHash);
      const holder = await store.findHost(tx, 'secret_hash', secretHash);
      if (holder && holder.name !== name) throw conflict(`This agent has already joined as ${holder.name}.`);

      await store.spendJoinToken(tx, tokenHash, secretHash);
      const host = await this.#hosts.enrol(tx, { name, report, address, secretHash });
      tx.afterCommit(() => this.#agents.disconnect(host.id));
      return host;
    });
  }

  /** The host whose agent sent these headers. */
  async authenticate(headers: IncomingHttpHeaders): Promise<Host> {
    const secretHash = bearerDigest(headers);
    const row = await this.#platform.db.read((reader) => store.findHost(reader, 'secret_hash', secretHash));
    if (!row) throw new ApiError(401, 'The credential belongs to no host.');
    return hostOf(row);
  }

  async #usableToken(tx: Transaction, tokenHash: string, secretHash: string): Promise<JoinTokenRow> {
    const token = await store.findJoinToken(tx, tokenHash);
    const isLive = token !== undefined && token.expires_at > this.#platform.clock.now();
    if (!isLive || (token.spent_on ?? secretHash) !== secretHash) {
      throw new ApiError(401, 'The join token is unknown, used or expired.');
    }
    return token;
  }
}
