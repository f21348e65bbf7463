import { createIdentity, identityMigrations } from '../../src/identity/index.ts';
import { startModule } from '../support/module.js';

export const ADMIN_PASSWORD = 'correct horse battery staple';
export const ADMIN = { name: 'admin', domain: { name: 'Default' } };
export const SERVICES = [
  { type: 'identity', name: 'keystone', path: '/identity' },
  { type: 'compute', name: 'nova', path: '/compute/v2.1' },
];

/** Identity alone. Its clients are below `/identity/v3`, and `admin` is logged in to project `admin`. */
export async function startIdentity({ storage, services = SERVICES, adminPassword } = {}) {
  const create = async (platform) => {
    const identity = createIdentity(platform);
    await identity.bootstrap({ adminPassword: adminPassword ?? (async () => ADMIN_PASSWORD), services });
    return identity;
  };
  const served = await startModule([identityMigrations], create, storage);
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

  return {
    ...served,
    v3,
    logIn,
    withPassword,
    adminLogin,
    admin: adminLogin.client,
    rescope: ({ token }, scope) => logIn('token', { id: token }, scope),
    /** 200 for a token that works, and 401 for one that does not. */
    statusOf: async ({ client, token }) =>
      (await client.get('/auth/tokens', { 'x-subject-token': token })).status,
  };
}

export function names(items) {
  return items.map((item) => item.name).sort();
}
