import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll } from 'vitest';
import { createIdentity, identityMigrations } from '../../src/identity/index.ts';
import { startModule } from '../support/module.js';

export const ADMIN_PASSWORD = 'correct horse battery staple';
export const PASSWORD = 'a password for tests';
export const ADMIN = { name: 'admin', domain: { name: 'Default' } };
export const SERVICES = [
  { type: 'identity', name: 'keystone', path: '/identity' },
  { type: 'compute', name: 'nova', path: '/compute/v2.1' },
];

/** Identity alone. Its clients are below `/identity/v3`, and `admin` is logged in to project `admin`. */
export async function startIdentity({ storage, services = SERVICES, adminPassword } = {}) {
  const bootstrapped = async (platform) => {
    const identity = createIdentity(platform);
    await identity.bootstrap({ adminPassword: adminPassword ?? (async () => ADMIN_PASSWORD), services });
    return identity;
  };
  const served = await startModule([identityMigrations], bootstrapped, storage);
  const v3 = served.anonymous.with({}, '/v3');

  /** The reply, with its `token` and a `client` that sends it. */
  async function logIn(method, section, scope) {
    const reply = await v3.post('/auth/tokens', {
      auth: { identity: { methods: [method], [method]: section }, scope },
    });
    const token = reply.headers.get('x-subject-token');
    return { ...reply, token, client: v3.with({ 'x-auth-token': token }) };
  }
  const withPassword = (user, password, scope) => logIn('password', { user: { ...user, password } }, scope);
  const adminLogin = await withPassword(ADMIN, ADMIN_PASSWORD, { project: ADMIN });

  const admin = adminLogin.client;

  async function create(kind, fields = {}) {
    const body = { [kind]: { name: `${kind}-${randomUUID()}`, ...fields } };
    return (await admin.ok('POST', `/${kind}s`, body))[kind];
  }
  const roleNamed = async (name) => (await admin.ok('GET', `/roles?name=${name}`)).roles[0];

  /** A new user with one role on a new project, logged in to it. `grant` is the assignment's path. */
  async function tenant({ role, userDomain, projectDomain } = {}) {
    const project = await create('project', { domain_id: projectDomain?.id });
    const user = await create('user', { password: PASSWORD, domain_id: userDomain?.id });
    const grant = `/projects/${project.id}/users/${user.id}/roles/${(role ?? (await roleNamed('member'))).id}`;
    await admin.ok('PUT', grant);
    const login = await withPassword({ id: user.id }, PASSWORD, { project: { id: project.id } });
    return { ...login, project, user, grant };
  }

  return {
    ...served,
    v3,
    logIn,
    withPassword,
    adminLogin,
    admin,
    create,
    roleNamed,
    tenant,
    rolesOf: async ({ token }) =>
      [...(await served.module.authenticate({ 'x-auth-token': token })).roles].sort(),
    rescope: ({ token }, scope) => logIn('token', { id: token }, scope),
    /** 200 for a token that works, and 401 for one that does not. */
    statusOf: async ({ client, token }) =>
      (await client.get('/auth/tokens', { 'x-subject-token': token })).status,
  };
}

/** One cloud for all the tests of a file. It is filled in before the first of them. */
export function sharedIdentity() {
  const cloud = {};
  beforeAll(async () => {
    Object.assign(cloud, await startIdentity());
  });
  afterAll(() => cloud.stop());
  return cloud;
}

export function names(items) {
  return items.map((item) => item.name).sort();
}
