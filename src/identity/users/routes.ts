import type { Static } from 'typebox/type';
import { nullable, optional, type Route, route, Type, unsupportedField } from '../../platform/index.ts';
import { policy } from '../policy.ts';
import type { User } from '../schema.ts';
import {
  commonFilter,
  descriptionField,
  enabledField,
  idField,
  listQuery,
  nameText,
  queryText,
  secretText,
  View,
} from '../wire.ts';
import type { UserFields, Users } from './users.ts';

const userSchema = Type.Object({
  name: nameText(255),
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
    password: Type.String({ ...secretText, minLength: 1 }),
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
    route({
      method: 'GET',
      path: '/v3/users',
      access: policy.user.list,
      query: listQuery({ name: queryText, domain_id: queryText, enabled: queryText }),
      handle: async (request) =>
        userView.list(request, await users.list(request.caller, commonFilter(request.query))),
    }),
    route({
      method: 'POST',
      path: '/v3/users',
      access: policy.user.write,
      body: Type.Object({ user: userSchema }),
      status: 201,
      handle: async (request) => {
        const { user } = request.body;
        return userView.one(request, await users.create(request.caller, user.name, fieldsOf(user)));
      },
    }),
    route({
      method: 'GET',
      path: '/v3/users/:id',
      access: policy.user.read,
      handle: async (request) => userView.one(request, await users.show(request.caller, request.params.id)),
    }),
    route({
      method: 'PATCH',
      path: '/v3/users/:id',
      access: policy.user.write,
      body: Type.Object({ user: Type.Partial(userSchema) }),
      handle: async (request) => {
        const { caller, params, body } = request;
        return userView.one(request, await users.update(caller, params.id, fieldsOf(body.user)));
      },
    }),
    route({
      method: 'DELETE',
      path: '/v3/users/:id',
      access: policy.user.write,
      handle: ({ caller, params }) => users.delete(caller, params.id),
    }),
    route({
      method: 'POST',
      path: '/v3/users/:id/password',
      access: policy.user.read,
      body: passwordChange,
      handle: ({ caller, params, body: { user } }) =>
        users.changePassword(caller, params.id, user.original_password, user.password),
    }),
  ];
}
