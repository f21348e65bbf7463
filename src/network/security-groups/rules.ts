import { policy } from '../../identity/index.ts';
import { authorize, badRequest, type Caller, conflict, type Page } from '../../platform/index.ts';
import type { NetworkContext } from '../context.ts';
import { reserveQuota } from '../quotas/limits.ts';
import { newStandardColumns, ownerOf, viewerOf } from '../resource/standard.ts';
import type { Listing } from '../resource/store.ts';
import { makeDefaultForList } from './defaults.ts';
import { lockGroup } from './groups.ts';
import { matchKey } from './match.ts';
import { checkGroupsVisible } from './members.ts';
import type { RuleMatch } from './schema.ts';
import * as store from './store.ts';

export interface RuleRequest {
  readonly groupId: string;
  /** A rule belongs to the project of its group, so this can only confirm it. */
  readonly projectId: string | undefined;
  readonly description: string | undefined;
  readonly match: RuleMatch;
}

function onlyGroupOf(requests: readonly RuleRequest[]): string {
  const [id, ...others] = new Set(requests.map((request) => request.groupId));
  if (id !== undefined && others.length === 0) return id;
  throw badRequest(
    'The rules of one request must be for one security group.',
    'SecurityGroupNotSingleGroupRules',
  );
}

function checkProject(group: store.GroupRow, { projectId }: RuleRequest): void {
  if (projectId === undefined || projectId === group.project_id) return;
  throw badRequest(`Security group ${group.id} and its rules belong to project ${group.project_id}.`);
}

function refuseDuplicates(existing: readonly store.RuleRow[], requests: readonly RuleRequest[]): void {
  const keys = new Set(requests.map((request) => matchKey(request.match)));
  if (keys.size < requests.length) {
    throw conflict('Duplicate Security Group Rule in POST.', 'DuplicateSecurityGroupRuleInPost');
  }
  const twin = existing.find((rule) => keys.has(matchKey(rule)));
  if (twin)
    throw conflict(`Security group rule already exists. Rule id is ${twin.id}.`, 'SecurityGroupRuleExists');
}

export class Rules {
  readonly #net: NetworkContext;

  constructor(net: NetworkContext) {
    this.#net = net;
  }

  async list(caller: Caller, listing: Listing): Promise<Page<store.RuleRow>> {
    const viewer = viewerOf(caller, policy.securityGroup.read);
    await makeDefaultForList(this.#net, caller, listing);
    return this.#net.db.read((reader) => store.listRules(reader, viewer, listing));
  }

  show(caller: Caller, id: string): Promise<store.RuleRow> {
    const viewer = viewerOf(caller, policy.securityGroup.read);
    return this.#net.db.read((reader) => store.getRule(reader, viewer, id));
  }

  create(caller: Caller, requests: readonly RuleRequest[]): Promise<store.RuleRow[]> {
    const net = this.#net;
    const groupId = onlyGroupOf(requests);
    const remoteIds = [...new Set(requests.flatMap(({ match }) => match.remote_group_id ?? []))];
    return net.db.write(async (tx) => {
      const group = await lockGroup(tx, caller, groupId, remoteIds);
      for (const request of requests) checkProject(group, request);
      await checkGroupsVisible(tx, caller, ownerOf(group), remoteIds);
      refuseDuplicates(await store.rulesOf(tx, [groupId]), requests);
      const rules = requests.map(({ description, match }) => ({
        ...newStandardColumns(net.clock, { ...ownerOf(group), description }),
        ...match,
        security_group_id: groupId,
      }));
      await reserveQuota(tx, 'security_group_rule', rules.map(ownerOf));
      await store.insertRules(tx, rules);
      await store.recordRuleChange(net, tx, [groupId]);
      return rules;
    });
  }

  delete(caller: Caller, id: string): Promise<void> {
    const viewer = viewerOf(caller, policy.securityGroup.read);
    return this.#net.db.write(async (tx) => {
      const unlocked = await store.getRule(tx, viewer, id);
      authorize(caller, policy.securityGroup.write, ownerOf(unlocked));
      await tx.lock('security-group', unlocked.security_group_id);
      const rule = await store.getRule(tx, viewer, id);
      await store.deleteRule(tx, id);
      await store.recordRuleChange(this.#net, tx, [rule.security_group_id]);
    });
  }
}
