import { policy } from '../../identity/index.ts';
import {
  optional,
  type Platform,
  parseBoolean,
  type Route,
  route,
  strict,
  Type,
  unsupported,
} from '../../platform/index.ts';
import { booleanLike, integerOrUnlimited, novaQuery } from '../wire.ts';
import type { ProjectExists } from './projects.ts';
import { Quotas } from './quotas.ts';
import { type Holder, type Limit, RESOURCES, type Resource } from './resources.ts';
import {
  absoluteView,
  detailView,
  IN_CLASS_UPDATE,
  IN_CLASS_VIEW,
  IN_QUOTA_SET,
  limitsView,
  type Spans,
} from './views.ts';

type LimitFields = Record<Resource, Type.TOptional<typeof integerOrUnlimited>>;

const holderQuery = novaQuery({ user_id: optional(Type.String({ maxLength: 255 })) });

function holderOf({ params, query }: { params: { id: string }; query: { user_id?: string } }): Holder {
  return { projectId: params.id, userId: query.user_id || undefined };
}

function limitFields(spans: Spans): LimitFields {
  const fields = RESOURCES.map((resource) => [resource, optional(integerOrUnlimited, spans[resource])]);
  return Object.fromEntries(fields);
}

function changesIn(body: Partial<Record<Resource, number | string>>): Limit[] {
  const named = RESOURCES.filter((resource) => body[resource] !== undefined);
  return named.map((resource) => ({ resource, amount: Number(body[resource]) }));
}

/** Nova stores other classes, but never applies them. */
function checkIsDefaultClass(id: string): void {
  if (id !== 'default') throw unsupported("quota classes other than 'default'");
}

function quotaSetRoutes(quotas: Quotas): Route[] {
  return [
    route({
      method: 'GET',
      path: '/v2.1/os-quota-sets/:id',
      access: policy.quota.read,
      query: holderQuery,
      async handle(request) {
        const { limits } = await quotas.get(request.caller, holderOf(request));
        return { quota_set: { id: request.params.id, ...limitsView(request.version, IN_QUOTA_SET, limits) } };
      },
    }),
    route({
      method: 'GET',
      path: '/v2.1/os-quota-sets/:id/detail',
      access: policy.quota.read,
      query: holderQuery,
      async handle(request) {
        const quota = await quotas.get(request.caller, holderOf(request));
        return { quota_set: { id: request.params.id, ...detailView(request.version, quota) } };
      },
    }),
    route({
      method: 'GET',
      path: '/v2.1/os-quota-sets/:id/defaults',
      access: policy.quota.readDefaults,
      async handle({ caller, params: { id }, version }) {
        const limits = await quotas.getDefaultsFor(caller, id);
        return { quota_set: { id, ...limitsView(version, IN_QUOTA_SET, limits) } };
      },
    }),
    route({
      method: 'PUT',
      path: '/v2.1/os-quota-sets/:id',
      access: policy.quota.write,
      query: holderQuery,
      body: strict({ quota_set: strict({ ...limitFields(IN_QUOTA_SET), force: optional(booleanLike) }) }),
      async handle(request) {
        const { caller, body, version } = request;
        const force = parseBoolean('force', body.quota_set.force ?? false);
        const limits = await quotas.update(caller, holderOf(request), changesIn(body.quota_set), { force });
        return { quota_set: limitsView(version, IN_QUOTA_SET, limits) };
      },
    }),
    route({
      method: 'DELETE',
      path: '/v2.1/os-quota-sets/:id',
      access: policy.quota.write,
      query: holderQuery,
      status: 202,
      handle: (request) => quotas.reset(request.caller, holderOf(request)),
    }),
  ];
}

function quotaClassRoutes(quotas: Quotas): Route[] {
  return [
    route({
      method: 'GET',
      path: '/v2.1/os-quota-class-sets/:id',
      access: policy.quota.list,
      async handle({ caller, params: { id }, version }) {
        checkIsDefaultClass(id);
        const limits = await quotas.getDefaults(caller);
        return { quota_class_set: { id, ...limitsView(version, IN_CLASS_VIEW, limits) } };
      },
    }),
    route({
      method: 'PUT',
      path: '/v2.1/os-quota-class-sets/:id',
      access: policy.quota.write,
      body: strict({ quota_class_set: strict(limitFields(IN_CLASS_UPDATE)) }),
      async handle({ caller, params, body, version }) {
        checkIsDefaultClass(params.id);
        const limits = await quotas.updateDefaults(caller, changesIn(body.quota_class_set));
        return { quota_class_set: limitsView(version, IN_CLASS_VIEW, limits) };
      },
    }),
  ];
}

export function quotaRoutes(platform: Platform, projectExists: ProjectExists): Route[] {
  const quotas = new Quotas(platform, projectExists);
  return [
    ...quotaSetRoutes(quotas),
    ...quotaClassRoutes(quotas),
    route({
      method: 'GET',
      path: '/v2.1/limits',
      access: policy.quota.readDefaults,
      query: novaQuery({ tenant_id: optional(Type.String()) }),
      async handle({ caller, query, version }) {
        const quota = await quotas.getStanding(caller, query.tenant_id);
        return { limits: { rate: [], absolute: absoluteView(version, quota) } };
      },
    }),
  ];
}
