import { forbidden } from './errors.ts';

/** Who is calling, and the scope of their token. */
export interface Caller {
  readonly userId: string;
  readonly scope: 'project' | 'domain' | 'system' | 'unscoped';
  /** Set only when the scope is a project. */
  readonly projectId: string | undefined;
  /** Role names in lower case, implied ones included. */
  readonly roles: ReadonlySet<string>;
}

/** Turns a request's headers into its caller, or nothing if they carry no valid token. */
export type Authenticator = (headers: NodeJS.Dict<string | string[]>) => Promise<Caller | undefined>;

/**
 * - `admin`, `service`: that role, on anything.
 * - `project-admin`, `project-service`: the same, but only with a token that is scoped to some project.
 * - `member`, `reader`: that role, on what the token's project owns.
 * - `self`: any user, on what that user owns.
 * - `authenticated`: any valid token.
 */
export type Grant =
  'admin' | 'service' | 'project-admin' | 'project-service' | 'member' | 'reader' | 'self' | 'authenticated';

export interface Rule {
  readonly name: string;
  readonly grants: readonly Grant[];
}

export interface Owner {
  readonly projectId?: string | null | undefined;
  readonly userId?: string | null | undefined;
}

function holds(caller: Caller, grant: Grant, owner: Owner): boolean {
  switch (grant) {
    case 'admin':
    case 'service':
      return caller.roles.has(grant);
    case 'project-admin':
      return caller.scope === 'project' && caller.roles.has('admin');
    case 'project-service':
      return caller.scope === 'project' && caller.roles.has('service');
    case 'member':
    case 'reader':
      return (
        caller.roles.has(grant) && caller.projectId !== undefined && caller.projectId === owner.projectId
      );
    case 'self':
      return caller.userId === owner.userId;
    case 'authenticated':
      return true;
  }
}

/** With no owner, only the grants that need none can pass. */
export function allows(caller: Caller, rule: Rule, owner: Owner = {}): boolean {
  return rule.grants.some((grant) => holds(caller, grant, owner));
}

export function authorize(caller: Caller, rule: Rule, owner: Owner = {}): void {
  if (!allows(caller, rule, owner)) {
    throw forbidden(`Policy doesn't allow ${rule.name} to be performed.`, 'PolicyNotAuthorized');
  }
}

/** The project that a new object will belong to. */
export function projectOf(caller: Caller): string {
  if (caller.projectId === undefined) throw forbidden('This request needs a token scoped to a project.');
  return caller.projectId;
}

/** Names each entry of a policy table after its place in the table. */
export function defineRules<Table extends Record<string, Record<string, readonly Grant[]>>>(
  table: Table,
): { readonly [Group in keyof Table]: { readonly [Action in keyof Table[Group]]: Rule } } {
  const groups = Object.entries(table).map(([group, actions]) => {
    const rules = Object.entries(actions).map(([action, grants]) => {
      return [action, { name: `${group}:${action}`, grants }];
    });
    return [group, Object.fromEntries(rules)];
  });
  return Object.fromEntries(groups);
}
