import type { IncomingHttpHeaders } from 'node:http';
import { hashToken, newSecret } from '../identity/index.ts';
import {
  ApiError,
  conflict,
  noteMade,
  notFound,
  type Platform,
  type Transaction,
} from '../platform/index.ts';
import type { HostReport } from '../protocol/index.ts';
import { Admissions, type Connection } from './admissions.ts';
import type { Agents } from './agents.ts';
import { type Host, hostOf } from './directory.ts';
import type { Hosts } from './hosts.ts';
import type { JoinTokenRow } from './schema.ts';
import * as store from './store.ts';

const JOIN_TOKEN_LIFETIME_MS = 60 * 60 * 1000;

export interface JoinRequest {
  /** Chosen and saved by the agent before it asks, so that a lost reply loses nothing. */
  readonly secret: string;
  /** What the agent had before, which tells whether it is already another host. */
  readonly earlierSecret?: string | undefined;
  readonly report: HostReport;
  readonly address: string;
}

/** Stands in a host's row for a secret that was revoked. No digest looks like it, and null means a simulated host. */
const REVOKED = 'revoked:';

function bearerDigest(headers: IncomingHttpHeaders): string {
  return hashToken(headers.authorization?.replace(/^Bearer /, '') ?? '');
}

async function checkSecrets(
  tx: Transaction,
  name: string,
  newHash: string,
  earlierHash: string,
): Promise<void> {
  if (await store.findHost(tx, 'secret_hash', REVOKED + newHash)) {
    throw conflict('This secret has been revoked. Upgrade the agent, or remove its credential.json.');
  }
  for (const hash of [newHash, earlierHash, REVOKED + earlierHash]) {
    const holder = await store.findHost(tx, 'secret_hash', hash);
    if (holder && holder.name !== name) throw conflict(`This agent has already joined as ${holder.name}.`);
  }
}

/** Join tokens, and the secrets that agents trade them for. */
export class Credentials {
  readonly #platform: Platform;
  readonly #hosts: Hosts;
  readonly #agents: Agents;
  readonly #admissions = new Admissions();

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
      noteMade(tx, [hostName]);
    });
    return { token, expiresAt };
  }

  join(headers: IncomingHttpHeaders, request: JoinRequest): Promise<Host> {
    const { secret, earlierSecret = secret, report, address } = request;
    const tokenHash = bearerDigest(headers);
    const secretHash = hashToken(secret);
    return this.#platform.db.write(async (tx) => {
      const { host_name: name } = await this.#usableToken(tx, tokenHash, secretHash);
      await tx.lock('host', name);
      await this.#usableToken(tx, tokenHash, secretHash);
      await checkSecrets(tx, name, secretHash, hashToken(earlierSecret));

      await store.spendJoinToken(tx, tokenHash, secretHash);
      const known = await store.findHost(tx, 'name', name);
      if (known) this.#cutOff(tx, known);
      noteMade(tx, [name]);
      return this.#hosts.enrol(tx, { name, report, address, secretHash });
    });
  }

  /** The host and its servers stay. Its join tokens go, because a spent one can be used again with its secret. */
  revoke(name: string): Promise<void> {
    return this.#platform.db.write(async (tx) => {
      await tx.lock('host', name);
      const row = await store.findHost(tx, 'name', name);
      if (!row) throw notFound(`Host ${name} could not be found.`);
      if (row.secret_hash === null) throw conflict(`${name} is a simulated host, and has no credential.`);
      await store.deleteJoinTokens(tx, name);
      if (row.secret_hash.startsWith(REVOKED)) return;
      this.#cutOff(tx, row);
      await this.#hosts.replaceSecret(tx, hostOf(row), REVOKED + row.secret_hash);
    });
  }

  /** As `authenticate`, for a connection that is to end when its secret does. */
  admit(headers: IncomingHttpHeaders, connection: Connection): Promise<Host> {
    // Before the check, so that no revocation can fall between the two.
    this.#admissions.add(bearerDigest(headers), connection);
    return this.authenticate(headers);
  }

  /** The host whose agent sent these headers. */
  async authenticate(headers: IncomingHttpHeaders): Promise<Host> {
    const secretHash = bearerDigest(headers);
    const row = await this.#platform.db.read((reader) => store.findHost(reader, 'secret_hash', secretHash));
    if (!row) throw new ApiError(401, 'The credential belongs to no host.');
    return hostOf(row);
  }

  #cutOff(tx: Transaction, { id, secret_hash: secretHash }: store.HostRow): void {
    tx.afterCommit(() => {
      this.#agents.disconnect(id);
      if (secretHash !== null) this.#admissions.end(secretHash);
    });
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
