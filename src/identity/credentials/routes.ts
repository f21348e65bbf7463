import type { Static } from 'typebox/type';
import {
  isoMicroseconds,
  nullable,
  optional,
  parseInstant,
  type Route,
  route,
  strict,
  Type,
  unsupportedField,
} from '../../platform/index.ts';
import { checkUnchanged } from '../changes.ts';
import { policy } from '../policy.ts';
import { descriptionField, listQuery, nameText, queryText, secretText, urlOf, View } from '../wire.ts';
import type { Credentials, CredentialWithRoles, NewCredential } from './credentials.ts';

const LIST_PATH = '/v3/users/:id/application_credentials';
const ITEM_PATH = `${LIST_PATH}/:credentialId`;

const roleReference = Type.Object({ id: optional(nameText(64)), name: optional(nameText(255)) });

const credentialSchema = strict({
  name: nameText(255),
  description: descriptionField,
  secret: optional(nullable(secretText)),
  expires_at: optional(nullable(Type.String({ format: 'date-time' }))),
  unrestricted: optional(nullable(Type.Boolean())),
  roles: optional(nullable(Type.Array(roleReference, { maxItems: 1000 }))),
  access_rules: unsupportedField('access rules', [null, []]),
  // openstacksdk repeats the path's user here.
  user_id: optional(Type.String()),
});

const credentialView = new View<CredentialWithRoles>('application_credential', (credential, request) => ({
  name: credential.name,
  user_id: credential.user_id,
  project_id: credential.project_id,
  system: null,
  unrestricted: Boolean(credential.unrestricted),
  expires_at: credential.expires_at === null ? null : isoMicroseconds(credential.expires_at),
  roles: credential.roles.map((role) => ({ ...role, domain_id: null })),
  links: { self: urlOf(request, 'users', credential.user_id, 'application_credentials', credential.id) },
}));

function fieldsOf(credential: Static<typeof credentialSchema>): NewCredential {
  return {
    name: credential.name,
    description: credential.description ?? null,
    secret: credential.secret || undefined,
    expiresAt: parseInstant(credential.expires_at ?? '') ?? null,
    unrestricted: credential.unrestricted ?? false,
    roles: credential.roles ?? [],
  };
}

export function credentialRoutes(credentials: Credentials): Route[] {
  return [
    route({
      method: 'GET',
      path: LIST_PATH,
      access: policy.applicationCredential.read,
      query: listQuery({ name: queryText }),
      handle: async (request) => {
        const { caller, params, query } = request;
        return credentialView.list(request, await credentials.list(caller, params.id, query.name));
      },
    }),
    route({
      method: 'POST',
      path: LIST_PATH,
      access: policy.applicationCredential.create,
      body: Type.Object({ application_credential: credentialSchema }),
      status: 201,
      handle: async (request) => {
        const { caller, params, body } = request;
        checkUnchanged('user_id', body.application_credential.user_id, params.id);
        const fields = fieldsOf(body.application_credential);
        const { credential, secret } = await credentials.create(caller, params.id, fields);
        return credentialView.one(request, credential, { secret });
      },
    }),
    route({
      method: 'GET',
      path: ITEM_PATH,
      access: policy.applicationCredential.read,
      handle: async (request) => {
        const { id, credentialId } = request.params;
        return credentialView.one(request, await credentials.show(request.caller, id, credentialId));
      },
    }),
    route({
      method: 'DELETE',
      path: ITEM_PATH,
      access: policy.applicationCredential.delete,
      handle: ({ caller, params }) => credentials.delete(caller, params.id, params.credentialId),
    }),
  ];
}
