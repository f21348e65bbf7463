import { Client } from '../support/client.js';
import { ORIGIN, PASSWORD } from './control-plane.js';

const TOKEN_RENEWAL_MS = 30 * 60_000;
const VERSIONS = {
  '/compute/': { 'openstack-api-version': 'compute 2.91' },
  '/placement/': { 'openstack-api-version': 'placement 1.39' },
  '/baremetal/': { 'x-openstack-ironic-api-version': '1.65' },
};

export const COMPUTE = '/compute/v2.1';
export const NETWORKING = '/networking/v2.0';
export const NODES = '/baremetal/v1/nodes';
export const LEASES = '/reservation/v1/leases';

/** The admin's requests, over HTTP. */
export class Api {
  /** Requests that have neither been answered nor lost their connection. */
  unanswered = new Set();
  #world;
  #client = new Client(ORIGIN);
  #token;
  #loggedInAt = 0;

  constructor(world) {
    this.#world = world;
  }

  /** Sends a request and does not wait. `onAccepted` hears of a success; a refusal or a broken connection binds nobody. */
  send(what, [method, path, body], onAccepted = () => undefined) {
    const { operator, trace } = this.#world;
    const request = `${method} ${path} ${JSON.stringify(body) ?? ''}`;
    const entry = { request };
    this.unanswered.add(entry);
    trace.note(`the user asks ${request}`);
    void operator.run(async () => {
      const reply = await this.#exchange(method, path, body).catch((error) => ({ status: error.code }));
      this.unanswered.delete(entry);
      trace.tell(`${reply.status} to ${request}`);
      if (!(reply.status < 300)) return;
      trace.count(what);
      onAccepted(reply);
    });
  }

  /** Lets time pass until the reply has come. */
  call(method, path, body) {
    const { kernel, operator } = this.#world;
    const reply = operator.run(() => this.#exchange(method, path, body));
    return kernel.until(`${method} ${path}`, reply, 60_000);
  }

  /** The body of a reply that must be a success. */
  async ok(method, path, body) {
    const reply = await this.call(method, path, body);
    if (reply.status < 300) return reply.body;
    throw new Error(`${reply.status} to ${method} ${path}: ${JSON.stringify(reply.body)}`);
  }

  async #exchange(method, path, body) {
    const { kernel, trace } = this.#world;
    if (kernel.now > this.#loggedInAt + TOKEN_RENEWAL_MS) await this.#logIn();
    const [, version] = Object.entries(VERSIONS).find(([prefix]) => path.startsWith(prefix)) ?? [];
    const reply = await this.#client.request(method, path, body, { 'x-auth-token': this.#token, ...version });
    trace.note(`the user reads ${reply.status} ${reply.bytes}`);
    // As in Nova, an attach that its host fails is a 500.
    const isBug = reply.status === 500 && !reply.bytes.includes('Failed to attach');
    if (isBug) kernel.fail(new Error(`500 to ${method} ${path}: ${reply.bytes}`));
    return reply;
  }

  async #logIn() {
    const domain = { id: 'default' };
    const identity = {
      methods: ['password'],
      password: { user: { name: 'admin', password: PASSWORD, domain } },
    };
    const auth = { identity, scope: { project: { name: 'admin', domain } } };
    const { status, headers, body } = await this.#client.post('/identity/v3/auth/tokens', { auth });
    if (status !== 201) return;
    this.#token = headers.get('x-subject-token');
    this.#loggedInAt = this.#world.kernel.now;
    this.projectId = body.token.project.id;
  }
}
