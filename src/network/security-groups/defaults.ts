import { policy } from '../../identity/index.ts';
import { allows, type Caller, type Transaction } from '../../platform/index.ts';
import type { NetworkContext } from '../context.ts';
import { newStandardColumns, type StandardRequest } from '../resource/standard.ts';
import type { Listing } from '../resource/store.ts';
import { type MatchFields, parseMatch } from './match.ts';
import * as store from './store.ts';

// A project's groups come and go only under its `network-quota` lock. Whoever makes a port holds that lock
// already, so a boot needs no other to rely on the project's groups.

export const DEFAULT_NAME = 'default';
const LONGEST_PROJECT_ID = 255;

export type Group = store.GroupRow & { readonly rules: readonly store.RuleRow[] };

function inBothVersions(fields: MatchFields): MatchFields[] {
  return ['IPv4', 'IPv6'].map((ethertype) => ({ ...fields, ethertype }));
}

/** Every group lets its members send anything. The default group also lets them reach each other. */
export function newGroup({ clock }: NetworkContext, request: StandardRequest): Group {
  const row = newStandardColumns(clock, request);
  const allowed = inBothVersions({ direction: 'egress' });
  if (row.name === DEFAULT_NAME) {
    allowed.push(...inBothVersions({ direction: 'ingress', remote_group_id: row.id }));
  }
  const rules = allowed.map((fields) => ({
    ...newStandardColumns(clock, { projectId: request.projectId }),
    ...parseMatch(fields),
    security_group_id: row.id,
  }));
  return { ...row, rules: rules.sort(store.byAge) };
}

export async function saveGroup(tx: Transaction, { rules, ...row }: Group): Promise<void> {
  await store.insertGroup(tx, row);
  await store.insertRules(tx, rules);
}

/** Makes the group if the project has none. It counts against the quotas, but they never refuse it. */
export async function defaultGroupId(
  net: NetworkContext,
  tx: Transaction,
  projectId: string,
): Promise<string> {
  await tx.lock('network-quota', projectId);
  const existing = await store.findDefaultGroupId(tx, projectId);
  if (existing !== undefined) return existing;
  const group = newGroup(net, { projectId, name: DEFAULT_NAME, description: 'Default security group' });
  await saveGroup(tx, group);
  return group.id;
}

/** Clients list a new project's groups to find its default one, so a list has to make it. */
export async function makeDefaultForList(
  net: NetworkContext,
  caller: Caller,
  listing: Listing,
): Promise<void> {
  const named = listing.filters.find(({ column }) => column === 'project_id')?.values[0];
  const projectId = named === undefined ? caller.projectId : String(named);
  if (!projectId || projectId.length > LONGEST_PROJECT_ID) return;
  if (projectId !== caller.projectId && !allows(caller, policy.securityGroup.write, { projectId })) return;
  if (await net.db.read((reader) => store.findDefaultGroupId(reader, projectId))) return;
  await net.db.write((tx) => defaultGroupId(net, tx, projectId));
}
