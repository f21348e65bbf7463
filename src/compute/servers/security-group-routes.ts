import { policy } from '../../identity/index.ts';
import type { GroupChange, SecurityGroup } from '../../network/index.ts';
import {
  allows,
  authorize,
  type Caller,
  notFound,
  optional,
  projectOf,
  type Route,
  route,
  strict,
  Type,
} from '../../platform/index.ts';
import type { Compute } from '../context.ts';
import { changeSecurityGroup } from './actions.ts';
import { checkServer } from './lookup.ts';
import { findServer } from './store.ts';

type Rule = SecurityGroup['rules'][number];

const GROUP = strict({
  name: Type.String({ maxLength: 255, pattern: '\\S', description: "a security group's name or id" }),
});

/** Nova spells out a range that Neutron leaves open. */
function rangeOf({ protocol, port_range_min: min, port_range_max: max }: Rule): (number | null)[] {
  if (protocol === null || min !== null) return [min, max];
  return protocol === 'tcp' || protocol === 'udp' ? [1, 65535] : [-1, -1];
}

function canSee(caller: Caller, group: Pick<SecurityGroup, 'project_id'>): boolean {
  return allows(caller, policy.securityGroup.read, { projectId: group.project_id });
}

/** An admin may have named another project's group. */
function remoteView(caller: Caller, group: NonNullable<Rule['remoteGroup']>): object {
  if (!canSee(caller, group)) return { name: group.id, tenant_id: null };
  return { name: group.name, tenant_id: group.project_id };
}

function ruleView(caller: Caller, rule: Rule): object {
  const { remoteGroup } = rule;
  const [from, to] = rangeOf(rule);
  const anywhere = rule.ethertype === 'IPv4' ? '0.0.0.0/0' : '::/0';
  return {
    id: rule.id,
    parent_group_id: rule.security_group_id,
    ip_protocol: rule.protocol,
    from_port: from,
    to_port: to,
    group: remoteGroup ? remoteView(caller, remoteGroup) : {},
    ip_range: remoteGroup ? {} : { cidr: rule.remote_ip_prefix ?? anywhere },
  };
}

/** Nova's format knows only ingress rules. */
function groupView(caller: Caller, group: SecurityGroup): object {
  const { id, name, description, project_id: projectId, rules } = group;
  const ingress = rules.filter((rule) => rule.direction === 'ingress');
  return {
    id,
    name,
    description,
    tenant_id: projectId,
    rules: ingress.map((rule) => ruleView(caller, rule)),
  };
}

function listView(caller: Caller, groups: readonly SecurityGroup[]): object {
  const visible = groups.filter((group) => canSee(caller, group));
  visible.sort((a, b) => a.name.localeCompare(b.name));
  return { security_groups: visible.map((group) => groupView(caller, group)) };
}

/** `openstack server add security group` finds the group through these. */
function proxyRoutes({ db, ports }: Compute): Route[] {
  const proxy = {
    method: 'GET',
    access: policy.securityGroup.read,
    until: '2.35',
  } as const;
  return [
    route({
      ...proxy,
      path: '/v2.1/os-security-groups',
      query: strict({ name: optional(Type.String()) }),
      async handle({ caller, query }) {
        const owner = { projectId: projectOf(caller) };
        authorize(caller, proxy.access, owner);
        const groups = await db.read((reader) => ports.findGroups(reader, owner));
        return listView(
          caller,
          groups.filter(({ name }) => query.name === undefined || name === query.name),
        );
      },
    }),
    route({
      ...proxy,
      path: '/v2.1/os-security-groups/:id',
      async handle({ caller, params: { id } }) {
        const [group] = await db.read((reader) => ports.findGroups(reader, { id }));
        if (!group || !canSee(caller, group)) throw notFound(`Security group ${id} not found.`);
        return { security_group: groupView(caller, group) };
      },
    }),
  ];
}

function actionRoute(compute: Compute, action: GroupChange['action']): Route {
  const key = `${action}SecurityGroup`;
  return route({
    method: 'POST',
    path: '/v2.1/servers/:id/action',
    action: key,
    access: policy.server.write,
    body: strict({ [key]: GROUP }),
    status: 202,
    handle({ caller, params, body }) {
      const { name } = body[key] as Type.Static<typeof GROUP>;
      return changeSecurityGroup(compute, caller, params.id, { action, group: name });
    },
  });
}

export function securityGroupRoutes(compute: Compute): Route[] {
  return [
    ...proxyRoutes(compute),
    actionRoute(compute, 'add'),
    actionRoute(compute, 'remove'),
    route({
      method: 'GET',
      path: '/v2.1/servers/:id/os-security-groups',
      access: policy.server.read,
      async handle({ caller, params }) {
        const groups = await compute.db.read(async (reader) => {
          checkServer(caller, policy.server.read, params.id, await findServer(reader, params.id));
          return compute.ports.findGroups(reader, { serverId: params.id });
        });
        return listView(caller, groups);
      },
    }),
  ];
}
