import { setTimeout as delay } from 'node:timers/promises';
import { Client } from '../../test/support/client.js';

/** Of every user and BMC in a fixture. */
export const FIXTURE_PASSWORD = 'fixture-password';

/** The replies in the fixtures were read at these versions. */
const VERSIONS = {
  '/compute': { 'openstack-api-version': 'compute 2.74' },
  '/placement': { 'openstack-api-version': 'placement 1.39' },
  '/baremetal': { 'x-openstack-ironic-api-version': '1.65' },
};
const PATIENCE_MS = 20_000;

/** One client for every API. */
export class User {
  #client;

  constructor(origin, token) {
    this.origin = origin;
    this.token = token;
    this.#client = new Client(origin, { 'x-auth-token': token });
  }

  call(method, url, body) {
    return this.#client.ok(method, url, body, VERSIONS[/^\/\w+/.exec(url)[0]]);
  }

  /** Creates something whose request and reply are wrapped in its kind. */
  async make(url, kind, fields) {
    return (await this.call('POST', url, { [kind]: fields }))[kind];
  }

  /** A reply without the address in its links, which each start changes. */
  async read(url) {
    return JSON.parse(JSON.stringify(await this.call('GET', url)).replaceAll(this.origin, ''));
  }

  async until(url, isReached) {
    const deadline = Date.now() + PATIENCE_MS;
    while (true) {
      const reply = await this.read(url);
      if (await isReached(reply)) return reply;
      if (Date.now() > deadline) throw new Error(`${url} is still ${JSON.stringify(reply)}`);
      await delay(20);
    }
  }
}

/** Each user has a project of the same name. */
export async function logIn(origin, name) {
  const domain = { id: 'default' };
  const identity = {
    methods: ['password'],
    password: { user: { name, password: FIXTURE_PASSWORD, domain } },
  };
  const auth = { identity, scope: { project: { name, domain } } };
  const { headers } = await new Client(origin).post('/identity/v3/auth/tokens', { auth });
  return new User(origin, headers.get('x-subject-token'));
}
