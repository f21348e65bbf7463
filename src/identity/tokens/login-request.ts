import type { Static } from 'typebox/type';
import {
  ApiError,
  invalidField,
  optional,
  strict,
  Type,
  unsupported,
  unsupportedField,
} from '../../platform/index.ts';
import { secretText } from '../wire.ts';
import type { IssuedToken, Login, RequestedScope } from './login.ts';

const idOrName = { id: optional(Type.String()), name: optional(Type.String()) };
const domainReference = Type.Object(idOrName);
const inDomain = { ...idOrName, domain: optional(domainReference) };

const identitySchema = Type.Object({
  methods: Type.Array(Type.String({ maxLength: 64 }), { minItems: 1 }),
  password: optional(Type.Object({ user: Type.Object({ ...inDomain, password: secretText }) })),
  token: optional(Type.Object({ id: Type.String() })),
  application_credential: optional(
    Type.Object({ ...idOrName, user: optional(Type.Object(inDomain)), secret: secretText }),
  ),
});

const scopeSchema = Type.Union([
  strict({
    project: optional(Type.Object(inDomain)),
    domain: optional(domainReference),
    system: optional(strict({ all: Type.Literal(true) })),
    unscoped: optional(Type.Object({})),
    'OS-TRUST:trust': unsupportedField('trusts'),
  }),
  Type.Literal('unscoped'),
]);

export const loginBody = Type.Object({
  auth: Type.Object({ identity: identitySchema, scope: optional(scopeSchema) }),
});

function requestedScope(scope: Static<typeof scopeSchema> | undefined): RequestedScope {
  if (scope === undefined) return undefined;
  if (scope === 'unscoped') return { kind: 'unscoped' };
  if (Object.keys(scope).length !== 1) {
    throw invalidField('scope', 'It needs exactly one of project, domain and system.');
  }
  if (scope.project) return { kind: 'project', reference: scope.project };
  if (scope.domain) return { kind: 'domain', reference: scope.domain };
  return { kind: scope.system ? 'system' : 'unscoped' };
}

function required<Section>(section: Section | undefined, method: string): Section {
  if (section === undefined) throw invalidField('identity', `'${method}' is a required property`);
  return section;
}

export function logIn(
  login: Login,
  { auth }: Static<typeof loginBody>,
  address: string,
): Promise<IssuedToken> {
  const { identity } = auth;
  const scope = requestedScope(auth.scope);
  const [method, ...others] = new Set(identity.methods);
  if (others.length > 0) throw unsupported('logging in with several methods at once');
  switch (method) {
    case 'password': {
      const { user } = required(identity.password, method);
      return login.withPassword({ address, account: user, secret: user.password }, scope);
    }
    case 'token':
      return login.withToken(required(identity.token, method).id, scope);
    case 'application_credential': {
      const credential = required(identity.application_credential, method);
      return login.withCredential({ address, account: credential, secret: credential.secret }, scope);
    }
    default:
      throw new ApiError(401, `Berth does not support the authentication method ${method}.`);
  }
}
