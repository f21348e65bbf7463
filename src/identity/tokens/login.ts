import { randomBytes } from 'node:crypto';
import { ApiError, forbidden, notFound, type Reader, unauthenticated } from '../../platform/index.ts';
import { credentials } from '../credentials/store.ts';
import type { Directory } from '../directory.ts';
import type { Token } from '../schema.ts';
import { hashToken, newSecret } from '../secrets.ts';
import { users } from '../users/store.ts';
import { findCredential, findDomain, findProject, findUser, type Reference } from './references.ts';
import { loadSession, type Session, sessionOf } from './session.ts';
import { deleteExpiredTokens, insertToken } from './store.ts';
import type { Attempt, LoginThrottle } from './throttle.ts';

const TOKEN_LIFETIME_MS = 3_600_000;
const SWEEP_INTERVAL_MS = 60_000;
/** Revoking a token cascades down its chain, and SQLite gives up on a cascade 1000 deep. */
const MAX_CHAIN_DEPTH = 100;

/** With none, a token is for the user's default project if that is possible, and else unscoped. */
export type RequestedScope =
  | { readonly kind: 'project' | 'domain'; readonly reference: Reference }
  | { readonly kind: 'system' | 'unscoped' }
  | undefined;

export interface IssuedToken {
  readonly token: string;
  readonly session: Session;
}

type Scope = Pick<Token, 'scope' | 'target_id'>;

/** What a login method has established. */
interface Proof {
  readonly userId: string;
  readonly credentialId: string | null;
  /** The token gets the first of these that the user may have. */
  readonly scopes: readonly Scope[];
  readonly notAfter?: number | null;
  readonly parent?: Token;
}

async function scopesFor(reader: Reader, userId: string, requested: RequestedScope): Promise<Scope[]> {
  if (!requested) {
    const unscoped = { scope: 'unscoped', target_id: null } as const;
    const { default_project_id } = await users.get(reader, userId);
    return default_project_id ? [{ scope: 'project', target_id: default_project_id }, unscoped] : [unscoped];
  }
  if (!('reference' in requested)) return [{ scope: requested.kind, target_id: null }];
  const find = requested.kind === 'project' ? findProject : findDomain;
  const target = await find(reader, requested.reference);
  return target ? [{ scope: requested.kind, target_id: target.id }] : [];
}

function checkMayRescope(parent: Token, requested: RequestedScope): void {
  if (parent.depth >= MAX_CHAIN_DEPTH) {
    throw forbidden(`This token ends a chain of ${MAX_CHAIN_DEPTH} made from one another. Log in again.`);
  }
  if (parent.credential_id !== null && requested) {
    throw forbidden('A token from an application credential cannot ask for a scope.');
  }
  if (parent.scope === 'system' && requested && 'reference' in requested) {
    throw forbidden(`A system-scoped token cannot be exchanged for one scoped to a ${requested.kind}.`);
  }
}

function draftToken(hash: string, proof: Proof, now: number): Omit<Token, keyof Scope> {
  const { parent } = proof;
  const auditId = randomBytes(16).toString('base64url');
  return {
    hash,
    parent_hash: parent?.hash ?? null,
    depth: parent ? parent.depth + 1 : 0,
    audit_id: auditId,
    chain_audit_id: parent?.chain_audit_id ?? auditId,
    method: proof.credentialId === null ? 'password' : 'application_credential',
    user_id: proof.userId,
    credential_id: proof.credentialId,
    issued_at: now,
    expires_at: Math.min(now + TOKEN_LIFETIME_MS, proof.notAfter ?? Number.POSITIVE_INFINITY),
  };
}

/** Issues tokens. A secret is checked outside the transaction, which then sees that it still stands. */
export class Login {
  readonly #directory: Directory;
  readonly #throttle: LoginThrottle;
  #nextSweepAt = 0;

  constructor(directory: Directory, throttle: LoginThrottle) {
    this.#throttle = throttle;
    this.#directory = directory;
  }

  async withPassword(attempt: Attempt, scope: RequestedScope): Promise<IssuedToken> {
    const user = await this.#directory.read((reader) => findUser(reader, attempt.account));
    const matches = await this.#throttle.matches(attempt, user?.password_hash);
    if (!user || !matches) throw unauthenticated();
    return this.#issue(async (reader) => {
      const current = await users.find(reader, user.id);
      if (current?.password_hash !== user.password_hash) throw unauthenticated();
      return { userId: user.id, credentialId: null, scopes: await scopesFor(reader, user.id, scope) };
    });
  }

  async withCredential(attempt: Attempt, scope: RequestedScope): Promise<IssuedToken> {
    if (scope) throw new ApiError(401, 'Application credentials cannot request a scope.');
    const credential = await this.#directory.read((reader) => findCredential(reader, attempt.account));
    const matches = await this.#throttle.matches(attempt, credential?.secret_hash);
    if (!credential || !matches) throw unauthenticated();
    return this.#issue(async (reader) => {
      if (!(await credentials.find(reader, credential.id))) throw unauthenticated();
      return {
        userId: credential.user_id,
        credentialId: credential.id,
        scopes: [{ scope: 'project', target_id: credential.project_id }],
        notAfter: credential.expires_at,
      };
    });
  }

  withToken(token: string, scope: RequestedScope): Promise<IssuedToken> {
    return this.#issue(async (reader) => {
      const session = await loadSession(reader, hashToken(token));
      if (!session?.isLiveAt(this.#directory.clock.now())) throw notFound('Could not find the token.');
      const parent = session.facts.token;
      checkMayRescope(parent, scope);
      const ownScope = { scope: parent.scope, target_id: parent.target_id };
      return {
        userId: parent.user_id,
        credentialId: parent.credential_id,
        scopes: parent.credential_id === null ? await scopesFor(reader, parent.user_id, scope) : [ownScope],
        notAfter: parent.expires_at,
        parent,
      };
    });
  }

  async #issue(prove: (reader: Reader) => Promise<Proof>): Promise<IssuedToken> {
    await this.#sweepIfDue();
    const token = newSecret();
    return this.#directory.issue(async (tx) => {
      const proof = await prove(tx);
      const draft = draftToken(hashToken(token), proof, this.#directory.clock.now());
      for (const scope of proof.scopes) {
        const session = await sessionOf(tx, { ...draft, ...scope });
        if (!session?.isLiveAt(draft.issued_at)) continue;
        await insertToken(tx, session.facts.token);
        return { token, session };
      }
      throw unauthenticated();
    });
  }

  /** Only logins add tokens, so they clear away the expired ones, and an idle cloud needs no timer. */
  async #sweepIfDue(): Promise<void> {
    const now = this.#directory.clock.now();
    if (now < this.#nextSweepAt) return;
    this.#nextSweepAt = now + SWEEP_INTERVAL_MS;
    await this.#directory.change((tx) => deleteExpiredTokens(tx, now));
  }
}
