import type { Static } from 'typebox/type';
import { type Route, route, Type } from '../../platform/index.ts';
import { policy } from '../policy.ts';
import { commonFilter, immutableIn, listQuery, queryText } from '../wire.ts';
import type { ProjectFields, Projects } from './projects.ts';
import { domainSchema } from './schemas.ts';
import { domainView } from './views.ts';

function fieldsOf(domain: Partial<Static<typeof domainSchema>>): ProjectFields {
  const { name, enabled, tags, options, ...attributes } = domain;
  return { name, enabled, tags, immutable: immutableIn(options), attributes };
}

export function domainRoutes(domains: Projects): Route[] {
  return [
    route({
      method: 'GET',
      path: '/v3/domains',
      access: policy.domain.read,
      query: listQuery({ name: queryText, enabled: queryText }),
      handle: async (request) => {
        const filter = { ...commonFilter(request.query), domain_id: null };
        return domainView.list(request, await domains.list(request.caller, 'domain', filter));
      },
    }),
    route({
      method: 'POST',
      path: '/v3/domains',
      access: policy.domain.write,
      body: Type.Object({ domain: domainSchema }),
      status: 201,
      handle: async (request) => {
        const { domain } = request.body;
        const fields = { ...fieldsOf(domain), isDomain: true };
        return domainView.one(request, await domains.create(request.caller, domain.name, fields));
      },
    }),
    route({
      method: 'GET',
      path: '/v3/domains/:id',
      access: policy.domain.readOwn,
      handle: async (request) =>
        domainView.one(request, await domains.show(request.caller, request.params.id)),
    }),
    route({
      method: 'PATCH',
      path: '/v3/domains/:id',
      access: policy.domain.write,
      body: Type.Object({ domain: Type.Partial(domainSchema) }),
      handle: async (request) => {
        const { caller, params, body } = request;
        return domainView.one(request, await domains.update(caller, params.id, fieldsOf(body.domain)));
      },
    }),
    route({
      method: 'DELETE',
      path: '/v3/domains/:id',
      access: policy.domain.write,
      handle: ({ caller, params }) => domains.delete(caller, params.id),
    }),
  ];
}
