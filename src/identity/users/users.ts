import {
  authorize,
  type Caller,
  flag,
  invalidField,
  type Reader,
  unauthenticated,
} from '../../platform/index.ts';
import { usersWithRolesOn } from '../assignments/store.ts';
import { type Attributes, storedAttributes } from '../attributes.ts';
import { checkUnchanged, optionalFlag } from '../changes.ts';
import { deleteCredentialsOfUser } from '../credentials/store.ts';
import type { Directory } from '../directory.ts';
import { type Filter, newId } from '../entity-table.ts';
import { policy } from '../policy.ts';
import { homeDomain } from '../projects/home-domain.ts';
import { findOfKind } from '../projects/store.ts';
import type { User } from '../schema.ts';
import { hashPassword } from '../secrets.ts';
import type { LoginThrottle } from '../tokens/throttle.ts';
import { endPasswordAccess } from './password-access.ts';
import { users } from './store.ts';

export interface UserFields {
  readonly name?: string | undefined;
  readonly domainId?: string | null | undefined;
  readonly enabled?: boolean | undefined;
  /** With null or an empty one, the user cannot log in by password. */
  readonly password?: string | null | undefined;
  readonly defaultProjectId?: string | null | undefined;
  readonly attributes: Attributes;
}

async function hashOf({ password }: UserFields): Promise<string | null | undefined> {
  if (password === undefined) return undefined;
  return password ? hashPassword(password) : null;
}

async function checkDefaultProject(reader: Reader, { defaultProjectId }: UserFields): Promise<void> {
  if (defaultProjectId && !(await findOfKind(reader, 'project', defaultProjectId))) {
    throw invalidField('default_project_id', `There is no project ${defaultProjectId}.`);
  }
}

export class Users {
  readonly #directory: Directory;
  readonly #throttle: LoginThrottle;

  constructor(directory: Directory, throttle: LoginThrottle) {
    this.#directory = directory;
    this.#throttle = throttle;
  }

  list(caller: Caller, filter: Filter<User>, projectId: string | undefined): Promise<User[]> {
    authorize(caller, policy.user.list);
    return this.#directory.read(async (reader) => {
      const found = await users.list(reader, filter);
      if (projectId === undefined) return found;
      const inProject = await usersWithRolesOn(reader, projectId);
      return found.filter((user) => inProject.has(user.id));
    });
  }

  show(caller: Caller, id: string): Promise<User> {
    authorize(caller, policy.user.read, { userId: id });
    return this.#directory.read((reader) => users.get(reader, id));
  }

  async create(caller: Caller, name: string, fields: UserFields): Promise<User> {
    authorize(caller, policy.user.write);
    const passwordHash = await hashOf(fields);
    return this.#directory.change(async (tx) => {
      const domain = await homeDomain(tx, caller, fields.domainId);
      await checkDefaultProject(tx, fields);
      return users.insert(tx, {
        id: newId(),
        name,
        domain_id: domain.id,
        enabled: flag(fields.enabled ?? true),
        password_hash: passwordHash ?? null,
        default_project_id: fields.defaultProjectId ?? null,
        attributes: storedAttributes(fields.attributes),
      });
    });
  }

  async update(caller: Caller, id: string, fields: UserFields): Promise<User> {
    authorize(caller, policy.user.write);
    const passwordHash = await hashOf(fields);
    return this.#directory.change(async (tx) => {
      const user = await users.get(tx, id);
      checkUnchanged('domain_id', fields.domainId, user.domain_id);
      await checkDefaultProject(tx, fields);
      if (fields.enabled === false || passwordHash !== undefined) await endPasswordAccess(tx, id);
      if (fields.enabled === false) await deleteCredentialsOfUser(tx, id);
      return users.update(tx, user, {
        name: fields.name,
        enabled: optionalFlag(fields.enabled),
        password_hash: passwordHash,
        default_project_id: fields.defaultProjectId,
        attributes: storedAttributes(fields.attributes, user),
      });
    });
  }

  async changePassword(
    caller: Caller,
    id: string,
    original: string,
    password: string,
    address: string,
  ): Promise<void> {
    authorize(caller, policy.user.changePassword, { userId: id });
    const checkedHash = (await this.show(caller, id)).password_hash;
    const attempt = { address, account: { id }, secret: original };
    if (!(await this.#throttle.matches(attempt, checkedHash))) throw unauthenticated();
    const passwordHash = await hashPassword(password);
    await this.#directory.change(async (tx) => {
      const user = await users.get(tx, id);
      if (user.password_hash !== checkedHash || !user.enabled) throw unauthenticated();
      await endPasswordAccess(tx, id);
      await users.update(tx, user, { password_hash: passwordHash });
    });
  }

  delete(caller: Caller, id: string): Promise<void> {
    authorize(caller, policy.user.write);
    return this.#directory.change(async (tx) => users.delete(tx, await users.get(tx, id)));
  }
}
