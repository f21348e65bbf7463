import { type Route, route } from '../../platform/index.ts';
import { policy } from '../policy.ts';
import type { ProjectKind } from '../projects/store.ts';
import { domainView, projectView } from '../projects/views.ts';
import { roleView } from '../roles/routes.ts';
import { commonFilter, listLinks, listQuery, queryText } from '../wire.ts';
import type { ActorKind, Assignments, Holding } from './assignments.ts';
import { reportRoute } from './report-route.ts';

function grantRoutes(
  assignments: Assignments,
  targetKind: ProjectKind | 'system',
  actorKind: ActorKind,
): Route[] {
  const targetPath = targetKind === 'system' ? 'system' : `${targetKind}s/:id`;
  const listPath = `/v3/${targetPath}/${actorKind}s/:actorId/roles` as const;
  const path = `${listPath}/:roleId` as const;
  const holdingOf = ({ id = '', actorId }: { id?: string; actorId: string }): Holding => ({
    actor: { kind: actorKind, id: actorId },
    target: targetKind === 'system' ? undefined : { kind: targetKind, id },
  });
  return [
    route({
      method: 'GET',
      path: listPath,
      access: policy.assignment.read,
      query: listQuery({}),
      handle: async (request) =>
        roleView.list(request, await assignments.rolesOf(request.caller, holdingOf(request.params))),
    }),
    route({
      method: 'GET',
      path,
      access: policy.assignment.read,
      handle: ({ caller, params }) => assignments.check(caller, holdingOf(params), params.roleId),
    }),
    route({
      method: 'PUT',
      path,
      access: policy.assignment.write,
      handle: ({ caller, params }) => assignments.grant(caller, holdingOf(params), params.roleId),
    }),
    route({
      method: 'DELETE',
      path,
      access: policy.assignment.write,
      handle: ({ caller, params }) => assignments.revoke(caller, holdingOf(params), params.roleId),
    }),
  ];
}

/** What the caller could scope a token to. */
function scopeRoute(assignments: Assignments, kind: ProjectKind): Route {
  const view = kind === 'project' ? projectView : domainView;
  return route({
    method: 'GET',
    path: `/v3/auth/${kind}s`,
    access: policy.token.listScopes,
    query: listQuery({}),
    handle: async (request) => {
      const { caller } = request;
      return view.list(request, await assignments.targetsOf(caller, caller.userId, kind, { enabled: 1 }));
    },
  });
}

export function assignmentRoutes(assignments: Assignments): Route[] {
  return [
    ...(['project', 'domain', 'system'] as const).flatMap((target) => [
      ...grantRoutes(assignments, target, 'user'),
      ...grantRoutes(assignments, target, 'group'),
    ]),
    reportRoute(assignments),
    scopeRoute(assignments, 'project'),
    scopeRoute(assignments, 'domain'),
    route({
      method: 'GET',
      path: '/v3/auth/system',
      access: policy.token.listScopes,
      handle: async (request) => ({
        system: (await assignments.hasSystemRole(request.caller)) ? [{ all: true }] : [],
        links: listLinks(request),
      }),
    }),
    route({
      method: 'GET',
      path: '/v3/users/:id/projects',
      access: policy.user.read,
      query: listQuery({ name: queryText, domain_id: queryText, enabled: queryText }),
      handle: async (request) => {
        const { caller, params, query } = request;
        return projectView.list(
          request,
          await assignments.targetsOf(caller, params.id, 'project', commonFilter(query)),
        );
      },
    }),
  ];
}
