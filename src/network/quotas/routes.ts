import { policy } from '../../identity/index.ts';
import {
  optional,
  projectOf,
  type Route,
  route,
  strict,
  Type,
  UNVERSIONED,
  unsupportedField,
  validate,
} from '../../platform/index.ts';
import { projectIdText, readWholeNumber, wholeNumber } from '../resource/fields.ts';
import type { QuotaResource } from '../schema.ts';
import { DEFAULT_LIMITS, UNLIMITED } from './limits.ts';
import { type Quotas, RESOURCES } from './quotas.ts';

const MAX_LIMIT = 2 ** 31 - 1;

const limitFields = Object.fromEntries(RESOURCES.map((resource) => [resource, optional(wholeNumber)]));

const updateSchema = strict({
  quota: strict({
    ...(limitFields as Record<QuotaResource, Type.TOptional<typeof wholeNumber>>),
    check_limit: optional(Type.Boolean()),
    force: optional(Type.Boolean()),
    // Zero is the limit in force, and older Terraform providers send it for each limit that is left out.
    rbac_policy: unsupportedField('RBAC policies', [0]),
  }),
});

function readLimit(field: string, value: number | string | undefined): number | undefined {
  return readWholeNumber(field, value, UNLIMITED, MAX_LIMIT);
}

export function quotaRoutes(quotas: Quotas): Route[] {
  const detailRoutes = (['details', 'details.json'] as const).map((name) =>
    route({
      method: 'GET',
      path: `/v2.0/quotas/:projectId/${name}`,
      access: policy.quota.read,
      handle: async ({ caller, params }) => {
        const usages = await quotas.usage(caller, params.projectId);
        const entries = usages.map(({ resource, ...usage }) => [resource, { ...usage, reserved: 0 }]);
        return { quota: Object.fromEntries(entries) };
      },
    }),
  );
  return [
    ...detailRoutes,
    route({
      method: 'GET',
      path: '/v2.0/quotas',
      access: policy.quota.list,
      handle: async ({ caller }) => ({
        quotas: (await quotas.list(caller)).map(({ projectId, limits }) => {
          return { ...limits, project_id: projectId, tenant_id: projectId };
        }),
      }),
    }),
    route({
      method: 'GET',
      path: '/v2.0/quotas/tenant',
      access: policy.quota.read,
      handle: async ({ caller }) => ({ tenant: { tenant_id: projectOf(caller) } }),
    }),
    route({
      method: 'GET',
      path: '/v2.0/quotas/:projectId',
      access: policy.quota.read,
      handle: async ({ caller, params }) => ({ quota: await quotas.show(caller, params.projectId) }),
    }),
    route({
      method: 'GET',
      path: '/v2.0/quotas/:projectId/default',
      access: policy.quota.readDefaults,
      handle: async () => ({ quota: DEFAULT_LIMITS }),
    }),
    route({
      method: 'PUT',
      path: '/v2.0/quotas/:projectId',
      access: policy.quota.write,
      body: updateSchema,
      handle: async ({ caller, params, body: { quota } }) => {
        validate(projectIdText, UNVERSIONED, params.projectId, 'project_id');
        const limits = Object.fromEntries(RESOURCES.map((name) => [name, readLimit(name, quota[name])]));
        const checkUsage = quota.check_limit === true && quota.force !== true;
        return { quota: await quotas.update(caller, params.projectId, limits, checkUsage) };
      },
    }),
    route({
      method: 'DELETE',
      path: '/v2.0/quotas/:projectId',
      access: policy.quota.write,
      handle: ({ caller, params }) => quotas.reset(caller, params.projectId),
    }),
  ];
}
