import { randomUUID } from 'node:crypto';
import { Validator } from '@seriousme/openapi-schema-validator';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { Client } from '../support/client.js';
import { openCloud } from '../support/cloud.js';

const ID = randomUUID();

/** In strict mode, it refuses a keyword or a format that is not standard. */
const ajv = new Ajv2020({ strictTypes: false, keywords: ['x-berth-access'], formats: { uuid: true } });

let cloud;
let index;
let serverId;
const fetched = new Map();

beforeAll(async () => {
  cloud = await openCloud({ hosts: 1 });
  index = (await cloud.admin.berth.ok('GET', '/openapi')).documents;
  serverId = (await cloud.admin.boot()).id;
});
afterAll(() => cloud.stop());

async function documentOf(name, version) {
  const path = `/openapi/${name}${version ? `?microversion=${version}` : ''}`;
  if (!fetched.has(path)) fetched.set(path, await cloud.admin.berth.ok('GET', path));
  return fetched.get(path);
}

function operationsOf({ paths }) {
  return Object.entries(paths).flatMap(([path, { parameters, ...methods }]) =>
    Object.entries(methods).map(([method, operation]) => ({
      path,
      method,
      shared: parameters,
      ...operation,
    })),
  );
}

const bodySchemaOf = (operation) => operation.requestBody.content['application/json'].schema;

test('the index lists a document for each API, with its versions', async () => {
  expect(index.map(({ name }) => name).sort()).toEqual([
    'baremetal',
    'berth',
    'berth-placement',
    'compute',
    'identity',
    'image',
    'network',
    'placement',
    'reservation',
  ]);
  const url = `${cloud.origin}/berth/v1/openapi/compute`;
  expect(index).toContainEqual({ name: 'compute', url, min_version: '2.1', max_version: '2.91' });
  expect(await documentOf('compute')).toMatchObject({
    info: { version: '2.91' },
    servers: [{ url: cloud.origin }],
  });
});

test('only the APIs that run have a document', async () => {
  const services = ['identity', 'placement', 'image', 'network', 'compute'];
  const smaller = await openCloud({ hosts: 0, services });
  onTestFinished(() => smaller.stop());
  const { berth } = smaller.admin;
  const { documents } = await berth.ok('GET', '/openapi');
  expect(documents.map(({ name }) => name).sort()).toEqual([...services, 'berth', 'berth-placement'].sort());
  expect((await berth.get('/openapi/baremetal')).status).toBe(404);
  expect(Object.keys((await berth.ok('GET', '/openapi/berth')).paths)).not.toContain('/berth/v1/calendar');
});

test.each([
  ['compute?microversion=2.92', 406],
  ['compute?microversion=new', 400],
  ['compute?microversion=latest', 200],
  ['image?microversion=2.1', 400],
  ['constructor', 404],
])('asking for %s gets %i', async (asked, status) => {
  expect((await cloud.admin.berth.get(`/openapi/${asked}`)).status).toBe(status);
});

test('every route is in one document, at the first and the last of its microversions', async () => {
  const missing = [];
  for (const { prefix, microversions, routes } of cloud.apis) {
    const alike = index.filter(({ max_version: max }) => max === (microversions?.max ?? null));
    for (const { method, path, action, since = microversions?.min, until = microversions?.max } of routes) {
      const template = (prefix + path).replace(/:(\w+)/g, '{$1}').replace('*', '{rest}');
      for (const version of [since, until]) {
        const documents = await Promise.all(alike.map(({ name }) => documentOf(name, version)));
        const found = documents
          .flatMap(({ paths }) => paths[template]?.[method.toLowerCase()] ?? [])
          .filter(
            (operation) => !action || bodySchemaOf(operation).oneOf.some(({ title }) => title === action),
          );
        if (found.length !== 1) missing.push(`${method} ${template} ${action ?? ''} ${version}`);
      }
    }
  }
  expect(missing).toEqual([]);
});

test('the oldest and the newest document of each API are valid OpenAPI, with valid schemas', async () => {
  const validator = new Validator();
  for (const { name, min_version: min, max_version: max } of index) {
    for (const version of new Set([min, max])) {
      const document = await documentOf(name, version);
      expect(await validator.validate(structuredClone(document)), `${name} ${version}`).toEqual({
        valid: true,
      });
      expect(validator.version).toBe('3.1');

      // The validator looks neither into schemas nor across operations.
      const operations = operationsOf(document);
      expect(new Set(operations.map(({ operationId }) => operationId)).size).toBe(operations.length);
      for (const { path, shared, parameters, requestBody } of operations) {
        const inPath = shared.filter((parameter) => parameter.in === 'path').map((each) => `{${each.name}}`);
        expect(inPath).toEqual(path.match(/\{\w+\}/g) ?? []);
        const schemas = [...parameters, ...Object.values(requestBody?.content ?? {})];
        for (const { schema = {} } of schemas) {
          expect(ajv.validateSchema(schema), path).toBe(true);
          expect(JSON.stringify(schema), path).not.toMatch(/"(since|until|feature)":"|loose-uuid/);
        }
      }
    }
  }
});

test('routes, actions and parameters come and go with the microversion', async () => {
  const describe = async (version) => {
    const { paths, components } = await documentOf('compute', version);
    const actions = bodySchemaOf(paths['/compute/v2.1/servers/{id}/action'].post).oneOf;
    return {
      header: components.parameters.microversion.schema.enum,
      tags: '/compute/v2.1/servers/{id}/tags' in paths,
      hosts: '/compute/v2.1/os-hosts' in paths,
      crashDump: actions.some(({ title }) => title === 'trigger_crash_dump'),
      lockedFilter: paths['/compute/v2.1/servers'].get.parameters.some(({ name }) => name === 'locked'),
    };
  };
  const old = { tags: false, hosts: true, crashDump: false, lockedFilter: false };
  const recent = { tags: true, hosts: false, crashDump: true, lockedFilter: true };
  expect(await describe('2.16')).toEqual({ header: ['compute 2.16'], ...old });
  expect(await describe('2.73')).toEqual({ header: ['compute 2.73'], ...recent });
});

test('an operation has its media types, statuses and callers', async () => {
  const { paths: image, components } = await documentOf('image');
  expect(components.securitySchemes.token).toMatchObject({ in: 'header', name: 'X-Auth-Token' });
  expect(image['/image/versions'].get).toMatchObject({ security: [], 'x-berth-access': 'public' });
  expect(image['/image/v2/images/{id}/file'].put).toMatchObject({
    security: [{ token: [] }],
    requestBody: { content: { 'application/octet-stream': {} } },
  });
  expect(image['/image/v2/images/{id}'].patch.requestBody.content).toHaveProperty([
    'application/openstack-images-v2.1-json-patch',
  ]);

  const { paths: own } = await documentOf('berth');
  const joining = own['/berth/v1/join-tokens'].post;
  expect(joining).toMatchObject({ description: 'For an admin.', 'x-berth-access': { grants: ['admin'] } });
  expect(Object.keys(joining.responses)).toEqual(['201', '401', '403', 'default']);
  const duration = expect.objectContaining({ name: 'duration', in: 'query', required: true });
  expect(own['/berth/v1/slots'].get.parameters).toContainEqual(duration);

  const acting = (await documentOf('compute')).paths['/compute/v2.1/servers/{id}/action'].post;
  expect(acting.responses[204].description).toBe('No Content: confirmResize');
  const migrating = bodySchemaOf(acting).oneOf.find(({ title }) => title === 'migrate');
  expect(migrating.description).toBe('For an admin.');
});

test('parameters with numbered names are described by their patterns', async () => {
  const { paths } = await documentOf('placement');
  const { schema } = paths['/placement/allocation_candidates'].get.parameters.at(-1);
  expect(ajv.validate(schema, { resources_GPU: ['VGPU:1'] })).toBe(true);
  expect(ajv.validate(schema, { colour1: ['red'] })).toBe(false);
});

const server = (fields) => () => ({ server: { ...cloud.admin.usual, ...fields } });
const provider = (fields) => () => ({ name: randomUUID(), ...fields });
const network = (fields) => () => ({ network: fields });
const just = (body) => () => body;
const SERVERS = '/compute/v2.1/servers';
const ACTION = '/compute/v2.1/servers/{id}/action';
const PROVIDERS = '/placement/resource_providers';
const NETWORKS = '/networking/v2.0/networks';

test.each([
  ['a description too early', 'compute', '2.18', SERVERS, server({ description: 'web' }), false],
  ['a description', 'compute', '2.19', SERVERS, server({ description: 'web' }), true],
  ['no flavor', 'compute', '2.36', SERVERS, server({ flavorRef: undefined }), false],
  ['networks: none too early', 'compute', '2.36', SERVERS, server({ networks: 'none' }), false],
  ['networks: none', 'compute', '2.37', SERVERS, server({ networks: 'none' }), true],
  ['an action with any value', 'compute', '2.72', ACTION, just({ lock: { other: 1 } }), true],
  ['the same once it has a schema', 'compute', '2.73', ACTION, just({ lock: { other: 1 } }), false],
  ['an action with its field', 'compute', '2.73', ACTION, just({ lock: { locked_reason: 'mine' } }), true],
  ['an action too early', 'compute', '2.16', ACTION, just({ trigger_crash_dump: null }), false],
  ['two actions', 'compute', '2.91', ACTION, just({ unlock: null, other: null }), false],
  ['no action', 'compute', '2.91', ACTION, just({}), false],
  ['a parent too early', 'placement', '1.13', PROVIDERS, provider({ parent_provider_uuid: null }), false],
  ['a parent', 'placement', '1.14', PROVIDERS, provider({ parent_provider_uuid: null }), true],
  ['a UUID in braces', 'placement', '1.39', PROVIDERS, provider({ uuid: `{${ID}}` }), true],
  ['a UUID that is too short', 'placement', '1.39', PROVIDERS, provider({ uuid: ID.slice(1) }), false],
  ['a left-out field that is null', 'network', undefined, NETWORKS, network({ qos_policy_id: null }), true],
  ['a left-out field', 'network', undefined, NETWORKS, network({ qos_policy_id: ID }), false],
  ['an unknown field', 'identity', undefined, '/identity/v3/auth/tokens', just({ login: {} }), false],
  ['a node', 'baremetal', '1.67', '/baremetal/v1/nodes', just({ driver: 'fake-hardware' }), true],
  ['a node with no driver', 'baremetal', '1.67', '/baremetal/v1/nodes', just({}), false],
])('the document and the server agree on %s', async (_case, name, version, path, makeBody, isAccepted) => {
  const body = JSON.parse(JSON.stringify(makeBody()));
  const { servers, paths, components } = await documentOf(name, version);
  const header = components.parameters?.microversion;
  const client = new Client(servers[0].url, {
    ...cloud.admin.root.headers,
    ...(header && { [header.name]: header.schema.default }),
  });

  const { status } = await client.post(path.replace('{id}', serverId), body);
  expect(status).toBeOneOf(isAccepted ? [200, 201, 202] : [400]);
  expect(ajv.validate(bodySchemaOf(paths[path].post), body)).toBe(isAccepted);
});
