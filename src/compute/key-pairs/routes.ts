import { policy } from '../../identity/index.ts';
import {
  type Caller,
  isoMicroseconds,
  type Microversion,
  nextLinks,
  optional,
  type Platform,
  pagingFields,
  Reply,
  type Route,
  route,
  strict,
  Type,
} from '../../platform/index.ts';
import { novaQuery, pageSize } from '../wire.ts';
import { KeyPairs } from './key-pairs.ts';
import type { KeyPair } from './store.ts';

const userId = optional(Type.String({ maxLength: 255 }), { since: '2.10' });

const createBody = strict({
  keypair: strict({
    name: Type.String({
      maxLength: 255,
      pattern: '^(?! )[a-zA-Z0-9_ -]+(?<! )$',
      description: 'a key pair name: letters, digits, inner spaces, _ and -',
    }),
    public_key: optional(Type.String({ maxLength: 65_535 })),
    type: optional(Type.Enum(['ssh', 'x509']), { since: '2.2' }),
    user_id: userId,
  }),
});

const ownerQuery = novaQuery({ user_id: userId });

const listQuery = novaQuery({
  user_id: userId,
  limit: optional(pagingFields.limit, { since: '2.35' }),
  marker: optional(pagingFields.marker, { since: '2.35' }),
});

/** Before 2.10, `user_id` in a query is one more unknown parameter. */
function ownerOf(request: { caller: Caller; version: Microversion }, named: string | undefined): string {
  return named && request.version.atLeast('2.10') ? named : request.caller.userId;
}

function summary(version: Microversion, keyPair: KeyPair): object {
  const { name, public_key, fingerprint, type } = keyPair;
  return { name, public_key, fingerprint, ...(version.atLeast('2.2') && { type }) };
}

function detail(version: Microversion, keyPair: KeyPair): object {
  return {
    ...summary(version, keyPair),
    id: keyPair.id,
    user_id: keyPair.user_id,
    created_at: isoMicroseconds(keyPair.created_at),
    updated_at: null,
    deleted: false,
    deleted_at: null,
  };
}

function created(version: Microversion, keyPair: KeyPair, privateKey?: string): Reply {
  return new Reply({
    status: version.atLeast('2.2') ? 201 : 200,
    body: { keypair: { ...summary(version, keyPair), user_id: keyPair.user_id, private_key: privateKey } },
  });
}

export function keyPairRoutes(platform: Platform): Route[] {
  const keyPairs = new KeyPairs(platform);
  return [
    route({
      method: 'GET',
      path: '/v2.1/os-keypairs',
      access: policy.keyPair.read,
      query: listQuery,
      async handle(request) {
        const { caller, query, version } = request;
        const paging = version.atLeast('2.35')
          ? { limit: pageSize(query.limit), marker: query.marker }
          : undefined;
        const page = await keyPairs.list(caller, ownerOf(request, query.user_id), paging);
        return {
          keypairs: page.items.map((keyPair) => ({ keypair: summary(version, keyPair) })),
          ...nextLinks('keypairs', request, page, (keyPair) => keyPair.name),
        };
      },
    }),
    route({
      method: 'POST',
      path: '/v2.1/os-keypairs',
      access: policy.keyPair.write,
      body: createBody,
      async handle(request) {
        const { caller, body, version } = request;
        const { name, type = 'ssh', public_key: data } = body.keypair;
        const owner = ownerOf(request, body.keypair.user_id);
        if (data !== undefined)
          return created(version, await keyPairs.import(caller, owner, { name, type, data }));
        const { keyPair, privateKey } = await keyPairs.generate(caller, owner, { name, type });
        return created(version, keyPair, privateKey);
      },
    }),
    route({
      method: 'GET',
      path: '/v2.1/os-keypairs/:name',
      access: policy.keyPair.read,
      query: ownerQuery,
      async handle(request) {
        const { caller, params, query, version } = request;
        const keyPair = await keyPairs.get(caller, ownerOf(request, query.user_id), params.name);
        return { keypair: detail(version, keyPair) };
      },
    }),
    route({
      method: 'DELETE',
      path: '/v2.1/os-keypairs/:name',
      access: policy.keyPair.write,
      query: ownerQuery,
      async handle(request) {
        const { caller, params, query, version } = request;
        await keyPairs.delete(caller, ownerOf(request, query.user_id), params.name);
        return new Reply({ status: version.atLeast('2.2') ? 204 : 202 });
      },
    }),
  ];
}
