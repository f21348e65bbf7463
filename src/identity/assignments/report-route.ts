import type { Static } from 'typebox/type';
import {
  badRequest,
  invalidField,
  type RequestContext,
  type Route,
  route,
  strict,
  unsupportedField,
} from '../../platform/index.ts';
import { policy } from '../policy.ts';
import { listLinks, querySwitch, queryText, urlOf } from '../wire.ts';
import type { Assignments } from './assignments.ts';
import type { AssignmentQuery, Party, ReportRow } from './report.ts';

const reportQuery = strict({
  'user.id': queryText,
  'group.id': queryText,
  'role.id': queryText,
  'scope.project.id': queryText,
  'scope.domain.id': queryText,
  'scope.system': queryText,
  'scope.OS-INHERIT:inherited_to': unsupportedField('inherited roles'),
  effective: queryText,
  include_names: queryText,
  include_subtree: queryText,
});

function scopeIn(query: Static<typeof reportQuery>): AssignmentQuery['scope'] {
  const { 'scope.project.id': projectId, 'scope.domain.id': domainId, 'scope.system': system } = query;
  if ([projectId, domainId, system].filter((scope) => scope !== undefined).length > 1) {
    throw badRequest('Specify only one of scope.project.id, scope.domain.id and scope.system.');
  }
  const withSubtree = querySwitch(query, 'include_subtree') ?? false;
  if (projectId !== undefined) return { kind: 'project', id: projectId, withSubtree };
  if (withSubtree) throw invalidField('include_subtree', 'It needs scope.project.id.');
  if (domainId !== undefined) return { kind: 'domain', id: domainId, withSubtree };
  return system === undefined ? undefined : 'system';
}

function parseQuery(query: Static<typeof reportQuery>): AssignmentQuery {
  const { 'user.id': userId, 'group.id': groupId, 'role.id': roleId } = query;
  const effective = querySwitch(query, 'effective') ?? false;
  if (groupId !== undefined && (userId !== undefined || effective)) {
    throw invalidField('group.id', 'It cannot be combined with user.id or effective.');
  }
  return { userId, groupId, roleId, scope: scopeIn(query), effective };
}

function linksView(request: RequestContext, { assignment, role, user, target }: ReportRow): object {
  const { role_id, user_id, group_id } = assignment;
  const targetPath = target ? [target.domain ? 'projects' : 'domains', target.id] : ['system'];
  const actorPath = user_id === null ? ['groups', group_id ?? ''] : ['users', user_id];
  return {
    assignment: urlOf(request, ...targetPath, ...actorPath, 'roles', role_id),
    membership: user && group_id !== null ? urlOf(request, ...actorPath, 'users', user.id) : undefined,
    prior_role: role.id === role_id ? undefined : urlOf(request, 'roles', role_id),
  };
}

function rowView(request: RequestContext, row: ReportRow, withNames: boolean): object {
  const brief = (party: Party | undefined): object | undefined =>
    withNames ? party : party && { id: party.id };
  const { target } = row;
  return {
    role: brief(row.role),
    user: brief(row.user),
    group: brief(row.group),
    scope: target ? { [target.domain ? 'project' : 'domain']: brief(target) } : { system: { all: true } },
    links: linksView(request, row),
  };
}

export function reportRoute(assignments: Assignments): Route {
  return route({
    method: 'GET',
    path: '/v3/role_assignments',
    access: policy.assignment.read,
    query: reportQuery,
    handle: async (request) => {
      const withNames = querySwitch(request.query, 'include_names') ?? false;
      const rows = await assignments.report(request.caller, parseQuery(request.query));
      return {
        role_assignments: rows.map((row) => rowView(request, row, withNames)),
        links: listLinks(request),
      };
    },
  });
}
