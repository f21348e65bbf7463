import { authorize, type Caller, notFound, type Reader } from '../../platform/index.ts';
import { deleteLostAccess } from '../assignments/lost-access.ts';
import { type Attributes, storedAttributes } from '../attributes.ts';
import { checkUnchanged } from '../changes.ts';
import type { Directory } from '../directory.ts';
import { type Filter, newId } from '../entity-table.ts';
import { policy } from '../policy.ts';
import { homeDomain } from '../projects/home-domain.ts';
import type { Group, User } from '../schema.ts';
import { users } from '../users/store.ts';
import {
  deleteMembership,
  groups,
  insertMembership,
  listMemberships,
  type Membership,
  membersOf,
} from './store.ts';

export interface GroupFields {
  readonly name?: string | undefined;
  readonly domainId?: string | null | undefined;
  readonly attributes: Attributes;
}

async function getMembership(reader: Reader, groupId: string, userId: string): Promise<Membership> {
  const membership = (await listMemberships(reader, userId)).find((row) => row.group_id === groupId);
  if (!membership) throw notFound(`User '${userId}' not found in group '${groupId}'.`);
  return membership;
}

export class Groups {
  readonly #directory: Directory;

  constructor(directory: Directory) {
    this.#directory = directory;
  }

  list(caller: Caller, filter: Filter<Group>): Promise<Group[]> {
    authorize(caller, policy.group.read);
    return this.#directory.read((reader) => groups.list(reader, filter));
  }

  listOfUser(caller: Caller, userId: string, filter: Filter<Group>): Promise<Group[]> {
    authorize(caller, policy.user.read, { userId });
    return this.#directory.read(async (reader) => {
      await users.get(reader, userId);
      const groupIds = new Set((await listMemberships(reader, userId)).map((row) => row.group_id));
      return (await groups.list(reader, filter)).filter((group) => groupIds.has(group.id));
    });
  }

  show(caller: Caller, id: string): Promise<Group> {
    authorize(caller, policy.group.read);
    return this.#directory.read((reader) => groups.get(reader, id));
  }

  create(caller: Caller, name: string, fields: GroupFields): Promise<Group> {
    authorize(caller, policy.group.write);
    const attributes = storedAttributes(fields.attributes);
    return this.#directory.change(async (tx) => {
      const domain = await homeDomain(tx, caller, fields.domainId);
      return groups.insert(tx, { id: newId(), name, domain_id: domain.id, attributes });
    });
  }

  update(caller: Caller, id: string, fields: GroupFields): Promise<Group> {
    authorize(caller, policy.group.write);
    return this.#directory.change(async (tx) => {
      const group = await groups.get(tx, id);
      checkUnchanged('domain_id', fields.domainId, group.domain_id);
      return groups.update(tx, group, {
        name: fields.name,
        attributes: storedAttributes(fields.attributes, group),
      });
    });
  }

  delete(caller: Caller, id: string): Promise<void> {
    authorize(caller, policy.group.write);
    return this.#directory.change(async (tx) => {
      await groups.delete(tx, await groups.get(tx, id));
      await deleteLostAccess(tx);
    });
  }

  members(caller: Caller, id: string, domainId: string | undefined): Promise<User[]> {
    authorize(caller, policy.group.read);
    return this.#directory.read(async (reader) => {
      await groups.get(reader, id);
      const members = await membersOf(reader, id);
      return members.filter((user) => domainId === undefined || user.domain_id === domainId);
    });
  }

  async checkMember(caller: Caller, id: string, userId: string): Promise<void> {
    authorize(caller, policy.group.read);
    await this.#directory.read((reader) => getMembership(reader, id, userId));
  }

  addMember(caller: Caller, id: string, userId: string): Promise<void> {
    authorize(caller, policy.group.write);
    return this.#directory.change(async (tx) => {
      await groups.get(tx, id);
      await users.get(tx, userId);
      await insertMembership(tx, { group_id: id, user_id: userId });
    });
  }

  removeMember(caller: Caller, id: string, userId: string): Promise<void> {
    authorize(caller, policy.group.write);
    return this.#directory.change(async (tx) => {
      await deleteMembership(tx, await getMembership(tx, id, userId));
      await deleteLostAccess(tx);
    });
  }
}
