import {
  authorize,
  type Caller,
  conflict,
  flag,
  forbidden,
  invalidField,
  noteMade,
  notFound,
  projectOf,
  type Reader,
  unauthenticated,
} from '../../platform/index.ts';
import { storedAttributes } from '../attributes.ts';
import type { Directory } from '../directory.ts';
import { nameKey, newId } from '../entity-table.ts';
import { policy } from '../policy.ts';
import { loadRoleGraph } from '../roles/store.ts';
import type { Credential } from '../schema.ts';
import { hashPassword, newSecret } from '../secrets.ts';
import { factsOf, loadSession, type Named, named } from '../tokens/session.ts';
import { users } from '../users/store.ts';
import { credentials, type DelegatedRole, delegatedRoles, insertCredentialRoles } from './store.ts';

/** Any user may make these, so there has to be a bound. */
const MAX_PER_USER = 1000;

export interface NewCredential {
  readonly name: string;
  readonly description: string | null;
  readonly secret: string | undefined;
  readonly expiresAt: number | null;
  readonly unrestricted: boolean;
  /** With none, the credential gets all of the token's roles. */
  readonly roles: readonly Partial<Named>[];
}

export interface CredentialWithRoles extends Credential {
  readonly roles: readonly Named[];
}

function checkUnrestricted(caller: Caller): void {
  if (factsOf(caller).credential?.restricted) {
    throw forbidden('A restricted application credential cannot create or delete application credentials.');
  }
}

function findRole(held: readonly Named[], { id, name = '' }: Partial<Named>): Named {
  const role = held.find((role) =>
    id === undefined ? nameKey(role.name) === nameKey(name) : role.id === id,
  );
  if (!role) throw invalidField('roles', `The token does not have the role '${id ?? name}'.`);
  return role;
}

/** Reads the token again, because it may have been revoked or lost a role while the secret was hashed. */
async function rolesToDelegate(
  reader: Reader,
  caller: Caller,
  wanted: NewCredential['roles'],
): Promise<readonly Named[]> {
  const session = await loadSession(reader, factsOf(caller).token.hash);
  if (!session) throw unauthenticated();
  const held = session.facts.roles;
  if (wanted.length === 0) return held;
  const reachable = (await loadRoleGraph(reader)).reachableFrom(
    wanted.map((role) => findRole(held, role).id),
  );
  return held.filter((role) => reachable.some(({ id }) => id === role.id));
}

async function getOwned(reader: Reader, userId: string, id: string): Promise<Credential> {
  const [credential] = await credentials.list(reader, { id, user_id: userId });
  if (!credential) throw notFound(`Could not find application credential: ${id}.`);
  return credential;
}

function withRoles(credential: Credential, delegated: readonly DelegatedRole[]): CredentialWithRoles {
  return {
    ...credential,
    roles: delegated.filter((role) => role.credential_id === credential.id).map(named),
  };
}

export class Credentials {
  readonly #directory: Directory;

  constructor(directory: Directory) {
    this.#directory = directory;
  }

  list(caller: Caller, userId: string, name: string | undefined): Promise<CredentialWithRoles[]> {
    authorize(caller, policy.applicationCredential.read, { userId });
    return this.#directory.read(async (reader) => {
      await users.get(reader, userId);
      const delegated = await delegatedRoles(reader, userId);
      const owned = await credentials.list(reader, { user_id: userId, name });
      return owned.map((credential) => withRoles(credential, delegated));
    });
  }

  show(caller: Caller, userId: string, id: string): Promise<CredentialWithRoles> {
    authorize(caller, policy.applicationCredential.read, { userId });
    return this.#directory.read(async (reader) => {
      return withRoles(await getOwned(reader, userId, id), await delegatedRoles(reader, userId));
    });
  }

  /** This is the only time that the secret can be read. */
  async create(
    caller: Caller,
    userId: string,
    fields: NewCredential,
  ): Promise<{ credential: CredentialWithRoles; secret: string }> {
    authorize(caller, policy.applicationCredential.create, { userId });
    checkUnrestricted(caller);
    const projectId = projectOf(caller);
    if (fields.expiresAt !== null && fields.expiresAt <= this.#directory.clock.now()) {
      throw invalidField('expires_at', 'It is in the past.');
    }
    const secret = fields.secret ?? newSecret();
    const secretHash = await hashPassword(secret);

    return this.#directory.change(async (tx) => {
      const roles = await rolesToDelegate(tx, caller, fields.roles);
      const owned = await credentials.list(tx, { user_id: userId });
      if (owned.some(({ name }) => name === fields.name)) {
        throw conflict(`The user already has an application credential named ${fields.name}.`);
      }
      if (owned.length >= MAX_PER_USER)
        throw forbidden(`A user has at most ${MAX_PER_USER} application credentials.`);
      const credential = await credentials.insert(tx, {
        id: newId(),
        name: fields.name,
        user_id: userId,
        project_id: projectId,
        secret_hash: secretHash,
        unrestricted: flag(fields.unrestricted),
        expires_at: fields.expiresAt,
        attributes: storedAttributes({ description: fields.description }),
      });
      const roleIds = roles.map((role) => role.id);
      await insertCredentialRoles(tx, credential.id, roleIds);
      noteMade(tx, [credential.id]);
      return { credential: { ...credential, roles }, secret };
    });
  }

  delete(caller: Caller, userId: string, id: string): Promise<void> {
    authorize(caller, policy.applicationCredential.delete, { userId });
    checkUnrestricted(caller);
    return this.#directory.change(async (tx) => credentials.delete(tx, await getOwned(tx, userId, id)));
  }
}
