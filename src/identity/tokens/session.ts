import { allows, type Caller, type Reader, unauthenticated } from '../../platform/index.ts';
import { assignmentsHeldBy } from '../assignments/store.ts';
import { credentials, roleIdsOf } from '../credentials/store.ts';
import { nameKey } from '../entity-table.ts';
import { policy } from '../policy.ts';
import { projects } from '../projects/store.ts';
import { loadRoleGraph } from '../roles/store.ts';
import type { Role, Token } from '../schema.ts';
import { users } from '../users/store.ts';
import { findToken } from './store.ts';

export interface Named {
  readonly id: string;
  readonly name: string;
}

interface SessionFacts {
  readonly token: Token;
  readonly user: Named;
  readonly userDomain: Named;
  readonly project: Named | undefined;
  /** The domain that the token is scoped to, or the domain of its project. */
  readonly domain: Named | undefined;
  readonly roles: readonly Named[];
  readonly credential: (Named & { readonly restricted: boolean }) | undefined;
}

/** A token, and what it stands for as the directory is now. */
export class Session implements Caller {
  readonly userId: string;
  readonly scope: Caller['scope'];
  readonly projectId: string | undefined;
  readonly roles: ReadonlySet<string>;
  readonly facts: SessionFacts;

  constructor(facts: SessionFacts) {
    this.userId = facts.user.id;
    this.scope = facts.token.scope;
    this.projectId = facts.project?.id;
    this.roles = new Set(facts.roles.map((role) => nameKey(role.name)));
    this.facts = facts;
  }

  isLiveAt(now: number): boolean {
    return now < this.facts.token.expires_at;
  }
}

/** Refuses a caller whom something other than this directory vouched for. */
export function factsOf(caller: Caller): SessionFacts {
  if (!(caller instanceof Session)) throw unauthenticated();
  return caller.facts;
}

export function named({ id, name }: Named): Named {
  return { id, name };
}

/** An application credential keeps only those of its roles that its user still has. */
async function rolesOf(reader: Reader, token: Token): Promise<Role[]> {
  if (token.scope === 'unscoped') return [];
  const held = await assignmentsHeldBy(reader, token.user_id);
  const roles = (await loadRoleGraph(reader)).heldOn(token.target_id, held);
  if (token.credential_id === null) return roles;
  const delegated = await roleIdsOf(reader, token.credential_id);
  return roles.filter((role) => delegated.includes(role.id));
}

/** The one rule for which tokens may exist, both when one is issued and when it is used. */
export async function sessionOf(reader: Reader, token: Token): Promise<Session | undefined> {
  const user = await users.get(reader, token.user_id);
  const userDomain = await projects.get(reader, user.domain_id);
  const target = token.target_id === null ? undefined : await projects.get(reader, token.target_id);
  const domain = target?.domain_id ? await projects.get(reader, target.domain_id) : target;
  if ([user, userDomain, target, domain].some((row) => row?.enabled === 0)) return undefined;

  const roles = await rolesOf(reader, token);
  if (token.scope !== 'unscoped' && roles.length === 0) return undefined;

  const credential =
    token.credential_id === null ? undefined : await credentials.get(reader, token.credential_id);
  return new Session({
    token,
    user: named(user),
    userDomain: named(userDomain),
    project: target && token.scope === 'project' ? named(target) : undefined,
    domain: domain && named(domain),
    roles: roles.map(named),
    credential: credential && { ...named(credential), restricted: !credential.unrestricted },
  });
}

export async function isMember(reader: Reader, userId: string, projectId: string): Promise<boolean> {
  if (!(await users.find(reader, userId)) || !(await projects.find(reader, projectId))) return false;
  const asIfIssued = {
    user_id: userId,
    scope: 'project',
    target_id: projectId,
    credential_id: null,
  } as Token;
  const session = await sessionOf(reader, asIfIssued);
  return session !== undefined && allows(session, policy.server.create, { projectId });
}

export async function loadSession(reader: Reader, hash: string): Promise<Session | undefined> {
  const token = await findToken(reader, hash);
  return token && sessionOf(reader, token);
}
