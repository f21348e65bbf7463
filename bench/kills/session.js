import { setTimeout as delay } from 'node:timers/promises';
import { Client } from '../../test/support/client.js';
import { check } from '../tasks.js';
import { PASSWORD } from './service.js';

const POLL_MS = 60;
/** Of the time in which the service is healthy. */
const PATIENCE_MS = 60_000;
const TOKEN_RENEWAL_MS = 20 * 60_000;
const VERSIONS = { 'openstack-api-version': 'compute 2.74', 'x-openstack-ironic-api-version': '1.65' };

/** The admin's requests, to whichever process is healthy. */
export class Session {
  #service;
  #signal;
  #login;

  constructor(service, signal) {
    this.#service = service;
    this.#signal = signal;
  }

  /** Gives the reply, or nothing if a kill came first. It throws for a refusal, and for a silence with no kill. */
  async send(method, path, body, alsoFine = []) {
    const isLogin = path.startsWith('/identity');
    const headers = isLogin ? {} : { 'x-auth-token': await this.#token(), ...VERSIONS };
    if (path.startsWith('/placement')) headers['openstack-api-version'] = 'placement 1.39';
    const life = await this.#service.untilHealthy(this.#signal);
    // A kept connection may be closed just as it is used again, which would look like a fault.
    const client = new Client(life.origin, { ...headers, ...(method !== 'GET' && { connection: 'close' }) });
    const reply = await client.request(method, path, body).catch((error) => {
      const isReset = error.code === 'ECONNRESET' && method === 'GET';
      check(this.#service.life !== life || isReset, `${method} ${path}: ${error.message}`);
    });
    const isFine = !reply || reply.status < 300 || alsoFine.includes(reply.status);
    check(isFine, `${method} ${path}: ${reply?.status} ${JSON.stringify(reply?.body)}`);
    return reply;
  }

  /** For a request that is safe to repeat. */
  async insist(method, path, body, alsoFine) {
    for (;;) {
      const reply = await this.send(method, path, body, alsoFine);
      if (reply) return reply;
    }
  }

  async get(path) {
    return (await this.insist('GET', path)).body;
  }

  /** Nothing for a 404. */
  async find(path) {
    const { status, body } = await this.insist('GET', path, undefined, [404]);
    return status === 404 ? undefined : body;
  }

  /** Reads until what is read passes the test. */
  async until(read, test) {
    const deadline = this.#service.uptimeMs + PATIENCE_MS;
    for (;;) {
      const beganMs = this.#service.uptimeMs;
      const value = await read();
      if (test(value)) return value;
      check(this.#service.uptimeMs < deadline, `it is stuck at ${JSON.stringify(value)}`);
      // On a slow machine, eager polling would starve the work that it waits for.
      await delay(POLL_MS + 2 * (this.#service.uptimeMs - beganMs), undefined, { signal: this.#signal });
    }
  }

  #token() {
    if (!this.#login || Date.now() > this.#login.renewAt) {
      this.#login = { token: this.#logIn(), renewAt: Date.now() + TOKEN_RENEWAL_MS };
    }
    return this.#login.token;
  }

  async #logIn() {
    const named = { name: 'admin', domain: { id: 'default' } };
    const identity = { methods: ['password'], password: { user: { ...named, password: PASSWORD } } };
    const auth = { identity, scope: { project: named } };
    return (await this.insist('POST', '/identity/v3/auth/tokens', { auth })).headers.get('x-subject-token');
  }
}
