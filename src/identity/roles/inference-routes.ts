import { type RequestContext, type Route, route } from '../../platform/index.ts';
import { policy } from '../policy.ts';
import type { Role } from '../schema.ts';
import { listLinks, urlOf } from '../wire.ts';
import type { Inference, Roles } from './roles.ts';

const RULE_PATH = '/v3/roles/:id/implies/:impliedId';

function inferenceView(request: RequestContext, { prior, implied }: Inference<Role | Role[]>): object {
  const brief = ({ id, name }: Role): object => ({ id, name, links: { self: urlOf(request, 'roles', id) } });
  return { prior_role: brief(prior), implies: Array.isArray(implied) ? implied.map(brief) : brief(implied) };
}

function inferenceReply(request: RequestContext, inference: Inference<Role | Role[]>): object {
  return { role_inference: inferenceView(request, inference), links: { self: request.origin + request.url } };
}

export function inferenceRoutes(roles: Roles): Route[] {
  return [
    route({
      method: 'GET',
      path: '/v3/role_inferences',
      access: policy.role.read,
      handle: async (request) => {
        const inferences = await roles.listInferences(request.caller);
        return {
          role_inferences: inferences.map((inference) => inferenceView(request, inference)),
          links: listLinks(request),
        };
      },
    }),
    route({
      method: 'GET',
      path: '/v3/roles/:id/implies',
      access: policy.role.read,
      handle: async (request) =>
        inferenceReply(request, await roles.listImplied(request.caller, request.params.id)),
    }),
    route({
      method: 'GET',
      path: RULE_PATH,
      access: policy.role.read,
      handle: async (request) => {
        const { id, impliedId } = request.params;
        return inferenceReply(request, await roles.showInference(request.caller, id, impliedId));
      },
    }),
    route({
      method: 'HEAD',
      path: RULE_PATH,
      access: policy.role.read,
      handle: async ({ caller, params }) => {
        await roles.showInference(caller, params.id, params.impliedId);
      },
    }),
    route({
      method: 'PUT',
      path: RULE_PATH,
      access: policy.role.write,
      status: 201,
      handle: async (request) => {
        const { id, impliedId } = request.params;
        return inferenceReply(request, await roles.createInference(request.caller, id, impliedId));
      },
    }),
    route({
      method: 'DELETE',
      path: RULE_PATH,
      access: policy.role.write,
      handle: ({ caller, params }) => roles.deleteInference(caller, params.id, params.impliedId),
    }),
  ];
}
