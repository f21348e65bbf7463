import { policy } from '../../identity/index.ts';
import {
  allows,
  authorize,
  type Caller,
  conflict,
  groupBy,
  type Page,
  type Reader,
  type Transaction,
} from '../../platform/index.ts';
import type { NetworkContext } from '../context.ts';
import { reserveQuota } from '../quotas/limits.ts';
import { type Labels, ownerOf, type StandardRequest, viewerOf } from '../resource/standard.ts';
import type { Listing } from '../resource/store.ts';
import {
  DEFAULT_NAME,
  defaultGroupId,
  type Group,
  makeDefaultForList,
  newGroup,
  saveGroup,
} from './defaults.ts';
import { hasMembers } from './members.ts';
import * as store from './store.ts';

export async function withRules(reader: Reader, rows: readonly store.GroupRow[]): Promise<Group[]> {
  const ids = rows.map((row) => row.id);
  const rules = groupBy(await store.rulesOf(reader, ids), (rule) => rule.security_group_id);
  return rows.map((row) => ({ ...row, rules: rules.get(row.id) ?? [] }));
}

async function load(reader: Reader, caller: Caller, id: string): Promise<Group> {
  const row = await store.getGroup(reader, viewerOf(caller, policy.securityGroup.read), id);
  return { ...row, rules: await store.rulesOf(reader, [id]) };
}

/** `alsoIds` are groups that have to stay while this one changes. */
export async function lockGroup(
  tx: Transaction,
  caller: Caller,
  id: string,
  alsoIds: readonly string[] = [],
): Promise<store.GroupRow> {
  const viewer = viewerOf(caller, policy.securityGroup.read);
  const owner = ownerOf(await store.getGroup(tx, viewer, id));
  authorize(caller, policy.securityGroup.write, owner);
  await tx.lock('network-quota', owner.projectId);
  await tx.lock('security-group', [id, ...alsoIds]);
  return store.getGroup(tx, viewer, id);
}

function checkName({ name }: Labels): void {
  if (name?.toLowerCase() !== DEFAULT_NAME) return;
  throw conflict('Default security group already exists.', 'SecurityGroupDefaultAlreadyExists');
}

export class Groups {
  readonly #net: NetworkContext;

  constructor(net: NetworkContext) {
    this.#net = net;
  }

  async list(caller: Caller, listing: Listing): Promise<Page<Group>> {
    const viewer = viewerOf(caller, policy.securityGroup.read);
    await makeDefaultForList(this.#net, caller, listing);
    return this.#net.db.read(async (reader) => {
      const page = await store.listGroups(reader, viewer, listing);
      return { ...page, items: await withRules(reader, page.items) };
    });
  }

  show(caller: Caller, id: string): Promise<Group> {
    return this.#net.db.read((reader) => load(reader, caller, id));
  }

  create(caller: Caller, requests: readonly StandardRequest[]): Promise<Group[]> {
    const net = this.#net;
    for (const request of requests) {
      authorize(caller, policy.securityGroup.write, request);
      checkName(request);
    }
    const projectIds = [...new Set(requests.map((request) => request.projectId))].sort();
    return net.db.write(async (tx) => {
      for (const projectId of projectIds) await defaultGroupId(net, tx, projectId);
      const groups = requests.map((request) => newGroup(net, request));
      await reserveQuota(tx, 'security_group', requests);
      await reserveQuota(tx, 'security_group_rule', groups.flatMap((group) => group.rules).map(ownerOf));
      for (const group of groups) await saveGroup(tx, group);
      return groups;
    });
  }

  update(caller: Caller, id: string, labels: Labels): Promise<Group> {
    return this.#net.db.write(async (tx) => {
      const group = await lockGroup(tx, caller, id);
      if (group.name !== DEFAULT_NAME) checkName(labels);
      else if (labels.name !== undefined && labels.name !== DEFAULT_NAME) {
        throw conflict('The default security group cannot be renamed.', 'SecurityGroupCannotUpdateDefault');
      }
      await store.relabelGroup(this.#net, tx, id, labels);
      return load(tx, caller, id);
    });
  }

  delete(caller: Caller, id: string): Promise<void> {
    return this.#net.db.write(async (tx) => {
      const group = await lockGroup(tx, caller, id);
      if (await hasMembers(tx, id)) throw conflict(`Security Group ${id} in use.`, 'SecurityGroupInUse');
      if (group.name === DEFAULT_NAME && !allows(caller, policy.securityGroup.deleteDefault)) {
        const message = 'Insufficient rights for removing default security group.';
        throw conflict(message, 'SecurityGroupCannotRemoveDefault');
      }
      await store.recordRuleChange(this.#net, tx, await store.groupsReferringTo(tx, id));
      await store.deleteGroup(tx, id);
      this.#net.announce(tx, { groups: [id] });
    });
  }
}
