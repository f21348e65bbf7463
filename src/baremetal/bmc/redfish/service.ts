import { createHash } from 'node:crypto';
import { BoundedCache } from '../../../platform/index.ts';
import { BmcRefusal } from '../bmc.ts';
import type { Connection, Reply, Request } from './connection.ts';
import { linkAt, listAt, textAt } from './json.ts';
import type { RedfishSettings } from './settings.ts';

/** A BMC has room for few sessions, so each is kept until the BMC ends it. */
const sessionTokens = new BoundedCache<string>(100_000);

function isPassing(status: number): boolean {
  return status === 408 || status === 429 || (status >= 500 && status !== 501);
}

function reasonIn(body: unknown): string | undefined {
  const details = listAt(body, 'error', '@Message.ExtendedInfo') ?? [];
  const messages = details.flatMap(
    (detail) => textAt(detail, 'Message') ?? textAt(detail, 'MessageId') ?? [],
  );
  return messages.join(' ') || textAt(body, 'error', 'message');
}

/** A Redfish service, as one user. */
export class Service {
  readonly #settings: RedfishSettings;
  readonly #connection: Connection;
  readonly #loginKey: string;

  constructor(settings: RedfishSettings, connection: Connection) {
    this.#settings = settings;
    this.#connection = connection;
    const login = JSON.stringify([settings.root.href, settings.username, settings.password]);
    this.#loginKey = createHash('sha256').update(login).digest('hex');
  }

  /** Throws unless the reply is a resource. */
  async get(link: string): Promise<Reply> {
    const reply = this.check(await this.send({ method: 'GET', link }), `read ${link}`);
    if (reply.body === undefined) throw this.refusal(`sent no JSON for ${link}`);
    return reply;
  }

  /** Returns the reply, whatever its status. */
  async send(request: Request): Promise<Reply> {
    const { username, password, authType } = this.#settings;
    const sendWith = (headers: Record<string, string>): Promise<Reply> =>
      this.#connection.send({ ...request, headers: { ...request.headers, ...headers } });
    if (username === undefined) return sendWith({});

    const basic = { Authorization: `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}` };
    if (authType === 'basic') return sendWith(basic);
    const token = sessionTokens.get(this.#loginKey);
    if (token || authType === 'auto') {
      const reply = await sendWith(token ? { 'X-Auth-Token': token } : basic);
      if (reply.status !== 401) return reply;
      sessionTokens.set(this.#loginKey, '');
    }
    return sendWith({ 'X-Auth-Token': await this.#logIn() });
  }

  /** Throws for a reply that is no success. `attempt` follows "would not". */
  check(reply: Reply, attempt: string): Reply {
    const { status, body } = reply;
    if (status >= 200 && status < 300) return reply;
    if (status === 401) throw this.#badLogin();
    const reason = reasonIn(body);
    const refusal = this.refusal(`would not ${attempt}: HTTP ${status}${reason ? `, ${reason}` : ''}`);
    throw isPassing(status) ? new Error(refusal.message) : refusal;
  }

  /** The predicate may hold the BMC's own words. */
  refusal(predicate: string): BmcRefusal {
    return new BmcRefusal(`The BMC ${this.#connection.quote(predicate)}.`);
  }

  #badLogin(): BmcRefusal {
    return new BmcRefusal('The BMC refused the user name or password.');
  }

  async #logIn(): Promise<string> {
    const { root, username, password, authType } = this.#settings;
    const { body } = await this.#connection.send({ method: 'GET', link: root.href });
    const usual = `${root.pathname.replace(/\/$/, '')}/SessionService/Sessions`;
    const link = linkAt(body, 'Links', 'Sessions') ?? usual;
    const credentials = { UserName: username, Password: password };
    const reply = await this.#connection.send({ method: 'POST', link, body: credentials });
    // Basic authentication has failed already, and there is no other kind here.
    if (authType === 'auto' && [404, 405, 501].includes(reply.status)) throw this.#badLogin();
    const token = this.check(reply, 'open a session').headers['x-auth-token'];
    if (typeof token !== 'string' || token === '') throw this.refusal('opened a session, but gave no token');
    sessionTokens.set(this.#loginKey, token);
    return token;
  }
}
