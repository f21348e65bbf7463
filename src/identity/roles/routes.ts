import type { Static } from 'typebox/type';
import { type Route, route, Type } from '../../platform/index.ts';
import { policy } from '../policy.ts';
import type { Role } from '../schema.ts';
import {
  descriptionField,
  idField,
  immutableIn,
  listQuery,
  nameText,
  optionsField,
  optionsView,
  queryText,
  View,
} from '../wire.ts';
import type { RoleFields, Roles } from './roles.ts';

const roleSchema = Type.Object({
  name: nameText(255),
  domain_id: idField,
  description: descriptionField,
  options: optionsField,
});

export const roleView = new View<Role>('role', (role) => ({
  name: role.name,
  domain_id: role.domain_id,
  options: optionsView(role),
}));

function fieldsOf({
  name,
  domain_id,
  options,
  ...attributes
}: Partial<Static<typeof roleSchema>>): RoleFields {
  return { name, domainId: domain_id, immutable: immutableIn(options), attributes };
}

export function roleRoutes(roles: Roles): Route[] {
  return [
    route({
      method: 'GET',
      path: '/v3/roles',
      access: policy.role.read,
      query: listQuery({ name: queryText, domain_id: queryText }),
      handle: async (request) => {
        const { name, domain_id = null } = request.query;
        return roleView.list(request, await roles.list(request.caller, { name, domain_id }));
      },
    }),
    route({
      method: 'POST',
      path: '/v3/roles',
      access: policy.role.write,
      body: Type.Object({ role: roleSchema }),
      status: 201,
      handle: async (request) => {
        const { role } = request.body;
        return roleView.one(request, await roles.create(request.caller, role.name, fieldsOf(role)));
      },
    }),
    route({
      method: 'GET',
      path: '/v3/roles/:id',
      access: policy.role.read,
      handle: async (request) => roleView.one(request, await roles.show(request.caller, request.params.id)),
    }),
    route({
      method: 'PATCH',
      path: '/v3/roles/:id',
      access: policy.role.write,
      body: Type.Object({ role: Type.Partial(roleSchema) }),
      handle: async (request) => {
        const { caller, params, body } = request;
        return roleView.one(request, await roles.update(caller, params.id, fieldsOf(body.role)));
      },
    }),
    route({
      method: 'DELETE',
      path: '/v3/roles/:id',
      access: policy.role.write,
      handle: ({ caller, params }) => roles.delete(caller, params.id),
    }),
  ];
}
