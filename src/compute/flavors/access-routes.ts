import { policy } from '../../identity/index.ts';
import { type Route, route, strict, Type } from '../../platform/index.ts';
import type { Flavors } from './flavors.ts';

const tenant = strict({ tenant: Type.String({ minLength: 1, maxLength: 255 }) });

function accessView(flavorId: string, projectIds: readonly string[]): object {
  return { flavor_access: projectIds.map((projectId) => ({ flavor_id: flavorId, tenant_id: projectId })) };
}

export function accessRoutes(flavors: Flavors): Route[] {
  return [
    route({
      method: 'GET',
      path: '/v2.1/flavors/:id/os-flavor-access',
      access: policy.flavor.readAll,
      handle: async ({ caller, params: { id } }) => accessView(id, await flavors.listAccess(caller, id)),
    }),
    route({
      method: 'POST',
      path: '/v2.1/flavors/:id/action',
      action: 'addTenantAccess',
      access: policy.flavor.write,
      body: strict({ addTenantAccess: tenant }),
      async handle({ caller, params: { id }, body, version }) {
        const options = { privateOnly: version.atLeast('2.7') };
        return accessView(id, await flavors.grantAccess(caller, id, body.addTenantAccess.tenant, options));
      },
    }),
    route({
      method: 'POST',
      path: '/v2.1/flavors/:id/action',
      action: 'removeTenantAccess',
      access: policy.flavor.write,
      body: strict({ removeTenantAccess: tenant }),
      async handle({ caller, params: { id }, body }) {
        return accessView(id, await flavors.revokeAccess(caller, id, body.removeTenantAccess.tenant));
      },
    }),
  ];
}
