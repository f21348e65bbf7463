import type { Static } from 'typebox/type';
import type { Route } from '../../platform/index.ts';
import { policy } from '../policy.ts';
import { resourceRoutes } from '../resource-routes.ts';
import { commonFilter, immutableIn, listQuery, queryText } from '../wire.ts';
import type { ProjectFields, Projects } from './projects.ts';
import { domainSchema } from './schemas.ts';
import { domainView } from './views.ts';

function fieldsOf(domain: Partial<Static<typeof domainSchema>>): ProjectFields {
  const { name, enabled, tags, options, ...attributes } = domain;
  return { name, enabled, tags, immutable: immutableIn(options), attributes };
}

export function domainRoutes(domains: Projects): Route[] {
  return resourceRoutes({
    view: domainView,
    schema: domainSchema,
    listQuery: listQuery({ name: queryText, enabled: queryText }),
    access: { list: policy.domain.read, show: policy.domain.readOwn, write: policy.domain.write },
    list: (caller, query) => domains.list(caller, 'domain', { ...commonFilter(query), domain_id: null }),
    show: (caller, id) => domains.show(caller, id),
    create: (caller, domain) => domains.create(caller, domain.name, { ...fieldsOf(domain), isDomain: true }),
    update: (caller, id, domain) => domains.update(caller, id, fieldsOf(domain)),
    delete: (caller, id) => domains.delete(caller, id),
  });
}
