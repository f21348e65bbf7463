import { policy } from '../../identity/index.ts';
import { conflict, Reply, type Route, route, strict, Type, validate } from '../../platform/index.ts';
import type { Context } from '../context.ts';
import { datedReply, LONGEST_NAME, PREFIX } from '../wire.ts';
import { CUSTOM_PATTERN } from './vocabulary.ts';

const NEW_CLASS = strict({ name: Type.String({ pattern: CUSTOM_PATTERN, maxLength: LONGEST_NAME }) });
const { read, write } = policy.placement;

function classPath(name: string): string {
  return `${PREFIX}/resource_classes/${name}`;
}

function classView(name: string): object {
  return { name, links: [{ rel: 'self', href: classPath(name) }] };
}

export function classRoutes({ db, clock, classes, providers }: Context): Route[] {
  return [
    route({
      method: 'GET',
      path: '/resource_classes',
      since: '1.2',
      access: read,
      async handle({ version }) {
        return datedReply(version, clock.now(), { resource_classes: classes.list().map(classView) });
      },
    }),
    route({
      method: 'POST',
      path: '/resource_classes',
      since: '1.2',
      access: write,
      body: NEW_CLASS,
      async handle({ body: { name }, origin }) {
        const isNew = await db.write((tx) => classes.add(tx, name));
        if (!isNew) throw conflict(`Conflicting resource class already exists: ${name}`);
        return new Reply({ status: 201, headers: { location: origin + classPath(name) } });
      },
    }),
    route({
      method: 'GET',
      path: '/resource_classes/:name',
      since: '1.2',
      access: read,
      handle: async ({ params: { name }, version }) =>
        datedReply(version, classes.require(name).createdAt, classView(name)),
    }),
    route({
      method: 'PUT',
      path: '/resource_classes/:name',
      since: '1.2',
      until: '1.6',
      access: write,
      body: NEW_CLASS,
      async handle({ params, body }) {
        await db.write((tx) => providers.renameClass(tx, params.name, body.name));
        return classView(body.name);
      },
    }),
    route({
      method: 'PUT',
      path: '/resource_classes/:name',
      since: '1.7',
      access: write,
      async handle({ params: { name }, version, origin }) {
        validate(NEW_CLASS, version, { name }, 'body');
        const isNew = await db.write((tx) => classes.add(tx, name));
        return new Reply({ status: isNew ? 201 : 204, headers: { location: origin + classPath(name) } });
      },
    }),
    route({
      method: 'DELETE',
      path: '/resource_classes/:name',
      since: '1.2',
      access: write,
      handle: ({ params }) => db.write((tx) => classes.delete(tx, params.name)),
    }),
  ];
}
