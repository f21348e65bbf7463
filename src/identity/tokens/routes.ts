import {
  forbidden,
  peerOf,
  Reply,
  type RequestContext,
  type Route,
  route,
  strict,
  unsupportedField,
} from '../../platform/index.ts';
import { catalogView } from '../catalog/views.ts';
import { policy } from '../policy.ts';
import { querySwitch, queryText } from '../wire.ts';
import type { IssuedToken, Login } from './login.ts';
import { logIn, loginBody } from './login-request.ts';
import type { Tokens } from './tokens.ts';
import { tokenView } from './views.ts';

const SUBJECT_HEADER = 'x-subject-token';

function subjectOf(request: RequestContext): string {
  return request.headers[SUBJECT_HEADER]?.toString() ?? '';
}

export function tokenRoutes(login: Login, tokens: Tokens): Route[] {
  async function tokenReply(
    request: RequestContext & { query: { nocatalog?: string } },
    { token, session }: IssuedToken,
  ): Promise<Reply> {
    const entries = querySwitch(request.query, 'nocatalog') ? undefined : await tokens.catalog(session);
    const catalog = entries && catalogView(entries, request.origin, session);
    return new Reply({
      headers: { [SUBJECT_HEADER]: token, 'cache-control': 'no-store' },
      body: { token: { ...tokenView(session), catalog } },
    });
  }

  return [
    route({
      method: 'POST',
      path: '/v3/auth/tokens',
      access: 'public',
      query: strict({ nocatalog: queryText }),
      body: loginBody,
      status: 201,
      async handle(request) {
        const { address } = peerOf(request.stream);
        return tokenReply(request, await logIn(login, request.body, address));
      },
    }),
    route({
      method: 'GET',
      path: '/v3/auth/tokens',
      access: policy.token.validate,
      query: strict({
        nocatalog: queryText,
        allow_expired: unsupportedField('validating expired tokens', ['0', 'false', 'False']),
      }),
      handle: async (request) => {
        const token = subjectOf(request);
        return tokenReply(request, { token, session: await tokens.validate(request.caller, token) });
      },
    }),
    route({
      method: 'DELETE',
      path: '/v3/auth/tokens',
      access: policy.token.revoke,
      handle: (request) => tokens.revoke(request.caller, subjectOf(request)),
    }),
    route({
      method: 'GET',
      path: '/v3/auth/catalog',
      access: policy.catalog.readOwn,
      handle: async ({ caller, origin, url }) => {
        const entries = await tokens.catalog(caller);
        if (!entries) throw forbidden('An unscoped token has no catalog.');
        return { catalog: catalogView(entries, origin, caller), links: { self: origin + url } };
      },
    }),
  ];
}
