import type { Static } from 'typebox/type';
import { type Route, Type } from '../../platform/index.ts';
import { policy } from '../policy.ts';
import { resourceRoutes } from '../resource-routes.ts';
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
  return resourceRoutes({
    view: roleView,
    schema: roleSchema,
    listQuery: listQuery({ name: queryText, domain_id: queryText }),
    access: { list: policy.role.read, show: policy.role.read, write: policy.role.write },
    list: (caller, { name, domain_id = null }) => roles.list(caller, { name, domain_id }),
    show: (caller, id) => roles.show(caller, id),
    create: (caller, role) => roles.create(caller, role.name, fieldsOf(role)),
    update: (caller, id, role) => roles.update(caller, id, fieldsOf(role)),
    delete: (caller, id) => roles.delete(caller, id),
  });
}
