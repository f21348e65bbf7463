import { policy } from '../../identity/index.ts';
import { badRequest, optional, Reply, type Route, route, strict, Type } from '../../platform/index.ts';
import type { Context } from '../context.ts';
import { cacheHeaders, datedReply, LONGEST_NAME, PREFIX } from '../wire.ts';
import { CUSTOM_PATTERN } from './vocabulary.ts';

const { read, write } = policy.placement;

function nameFilter(text: string | undefined): (name: string) => boolean {
  if (text === undefined) return () => true;
  const argument = text.slice(text.indexOf(':') + 1);
  if (text.startsWith('startswith:')) return (name) => name.startsWith(argument);
  if (text.startsWith('in:')) {
    const wanted = new Set(argument.split(','));
    return (name) => wanted.has(name);
  }
  const form = '?name=[in|startswith]:[name1,name2|prefix]';
  throw badRequest(
    `Badly formatted name parameter. Expected name query string parameter in form: ${form}. Got: "${text}"`,
  );
}

function parseAssociated(text: string): boolean {
  if (!/^(true|false)$/i.test(text)) {
    throw badRequest('The query parameter "associated" only accepts "true" or "false"');
  }
  return text.toLowerCase() === 'true';
}

function checkCustomName(name: string): void {
  if (name.length <= LONGEST_NAME && new RegExp(CUSTOM_PATTERN).test(name)) return;
  throw badRequest(
    `The trait is invalid. A valid trait must be no longer than ${LONGEST_NAME} characters, start with the ` +
      'prefix "CUSTOM_" and use following characters: "A"-"Z", "0"-"9" and "_"',
  );
}

export function traitRoutes({ db, clock, index, traits }: Context): Route[] {
  return [
    route({
      method: 'GET',
      path: '/traits',
      since: '1.6',
      access: read,
      query: strict({ name: optional(Type.String()), associated: optional(Type.String()) }),
      async handle({ query, version }) {
        let names = traits.list().filter(nameFilter(query.name));
        if (query.associated !== undefined) {
          const associated = parseAssociated(query.associated);
          names = names.filter((name) => index.hasTrait(name) === associated);
        }
        return datedReply(version, clock.now(), { traits: names });
      },
    }),
    route({
      method: 'GET',
      path: '/traits/:name',
      since: '1.6',
      access: read,
      handle: async ({ params, version }) => datedReply(version, traits.require(params.name).createdAt),
    }),
    route({
      method: 'PUT',
      path: '/traits/:name',
      since: '1.6',
      access: write,
      async handle({ params: { name }, version, origin }) {
        checkCustomName(name);
        const isNew = await db.write((tx) => traits.add(tx, name));
        const headers = {
          location: `${origin}${PREFIX}/traits/${name}`,
          ...cacheHeaders(version, clock.now()),
        };
        return new Reply({ status: isNew ? 201 : 204, headers });
      },
    }),
    route({
      method: 'DELETE',
      path: '/traits/:name',
      since: '1.6',
      access: write,
      handle: ({ params }) => db.write((tx) => traits.delete(tx, params.name)),
    }),
  ];
}
