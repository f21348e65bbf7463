import type { Static } from 'typebox/type';
import {
  nullable,
  optional,
  peerOf,
  type Route,
  route,
  Type,
  unsupportedField,
} from '../../platform/index.ts';
import { policy } from '../policy.ts';
import { resourceRoutes } from '../resource-routes.ts';
import type { User } from '../schema.ts';
import {
  commonFilter,
  descriptionField,
  enabledField,
  idField,
  LONGEST_USER_NAME,
  listQuery,
  nameText,
  newPasswordText,
  queryText,
  secretText,
  View,
} from '../wire.ts';
import type { UserFields, Users } from './users.ts';

const userSchema = Type.Object({
  name: nameText(LONGEST_USER_NAME),
  domain_id: idField,
  enabled: enabledField,
  password: optional(nullable(secretText)),
  default_project_id: idField,
  description: descriptionField,
  options: unsupportedField('user options', [{}]),
  federated: unsupportedField('federation', [[]]),
  password_expires_at: unsupportedField('passwords that expire', [null]),
  // It would otherwise be kept, in clear, as an extra field.
  original_password: unsupportedField('original_password here; use POST /v3/users/{id}/password'),
});

const passwordChange = Type.Object({
  user: Type.Object({
    original_password: secretText,
    password: newPasswordText,
  }),
});

export const userView = new View<User>('user', (user) => ({
  name: user.name,
  domain_id: user.domain_id,
  enabled: Boolean(user.enabled),
  default_project_id: user.default_project_id ?? undefined,
  password_expires_at: null,
  options: {},
}));

function fieldsOf(user: Partial<Static<typeof userSchema>>): UserFields {
  const { name, domain_id, enabled, password, default_project_id, ...attributes } = user;
  return { name, domainId: domain_id, enabled, password, defaultProjectId: default_project_id, attributes };
}

export function userRoutes(users: Users): Route[] {
  return [
    ...resourceRoutes({
      view: userView,
      schema: userSchema,
      listQuery: listQuery({
        name: queryText,
        domain_id: queryText,
        enabled: queryText,
        tenant_id: queryText,
      }),
      access: { list: policy.user.list, show: policy.user.read, write: policy.user.write },
      list: (caller, query) => users.list(caller, commonFilter(query), query.tenant_id),
      show: (caller, id) => users.show(caller, id),
      create: (caller, user) => users.create(caller, user.name, fieldsOf(user)),
      update: (caller, id, user) => users.update(caller, id, fieldsOf(user)),
      delete: (caller, id) => users.delete(caller, id),
    }),
    route({
      method: 'POST',
      path: '/v3/users/:id/password',
      access: policy.user.changePassword,
      body: passwordChange,
      handle: ({ caller, params, stream, body: { user } }) =>
        users.changePassword(
          caller,
          params.id,
          user.original_password,
          user.password,
          peerOf(stream).address,
        ),
    }),
  ];
}
