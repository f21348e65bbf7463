import { policy } from '../../identity/index.ts';
import {
  type Microversion,
  optional,
  type Platform,
  pageLimit,
  type Route,
  route,
  strict,
  Type,
  versioned,
  wholeNumberText,
} from '../../platform/index.ts';
import { NAME, novaQuery, positiveInteger } from '../wire.ts';
import { createGroup, deleteGroup, type GroupDetails, listGroups, showGroup } from './groups.ts';
import type { GroupPolicy } from './tables.ts';

const HARD_POLICIES = ['affinity', 'anti-affinity'] as const;
const ANY_POLICY = Type.Enum([...HARD_POLICIES, 'soft-affinity', 'soft-anti-affinity']);
const POLICY = Type.Union([
  versioned(Type.Enum([...HARD_POLICIES]), { until: '2.14' }),
  versioned(ANY_POLICY, { since: '2.15' }),
]);

const GROUP = strict({
  name: NAME,
  policies: versioned(Type.Array(POLICY, { minItems: 1, maxItems: 1 }), { until: '2.63' }),
  policy: versioned(ANY_POLICY, { since: '2.64' }),
  rules: optional(strict({ max_server_per_host: optional(positiveInteger) }), { since: '2.64' }),
});

const LIST_QUERY = novaQuery({
  all_projects: optional(Type.String()),
  limit: optional(wholeNumberText),
  offset: optional(wholeNumberText),
});

function viewOf(group: GroupDetails, version: Microversion): object {
  const rules = group.max_per_host === null ? {} : { max_server_per_host: group.max_per_host };
  return {
    id: group.id,
    name: group.name,
    members: group.memberIds,
    ...(version.atLeast('2.64')
      ? { policy: group.policy, rules }
      : { policies: [group.policy], metadata: {} }),
    ...(version.atLeast('2.13') && { project_id: group.project_id, user_id: group.user_id }),
  };
}

export function serverGroupRoutes({ db }: Platform): Route[] {
  return [
    route({
      method: 'GET',
      path: '/v2.1/os-server-groups',
      access: policy.serverGroup.read,
      query: LIST_QUERY,
      async handle({ caller, version, query }) {
        const groups = await listGroups(db, caller, {
          allProjects: query.all_projects !== undefined,
          limit: pageLimit(query.limit),
          offset: Number(query.offset ?? 0),
        });
        return { server_groups: groups.map((group) => viewOf(group, version)) };
      },
    }),
    route({
      method: 'POST',
      path: '/v2.1/os-server-groups',
      access: policy.serverGroup.write,
      body: strict({ server_group: GROUP }),
      async handle({ caller, version, body: { server_group: wanted } }) {
        const most = wanted.rules?.max_server_per_host;
        const group = await createGroup(db, caller, {
          name: wanted.name,
          policy: version.atLeast('2.64') ? wanted.policy : (wanted.policies[0] as GroupPolicy),
          max_per_host: most === undefined ? null : Number(most),
        });
        return { server_group: viewOf(group, version) };
      },
    }),
    route({
      method: 'GET',
      path: '/v2.1/os-server-groups/:id',
      access: policy.serverGroup.read,
      async handle({ caller, version, params }) {
        return { server_group: viewOf(await showGroup(db, caller, params.id), version) };
      },
    }),
    route({
      method: 'DELETE',
      path: '/v2.1/os-server-groups/:id',
      access: policy.serverGroup.write,
      handle: ({ caller, params }) => deleteGroup(db, caller, params.id),
    }),
  ];
}
