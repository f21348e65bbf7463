import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import { Agent, request } from 'node:https';
import { TLSSocket } from 'node:tls';
import { codeOf, messageOf } from '../../../platform/index.ts';
import { BmcRefusal } from '../bmc.ts';
import { quote } from '../quote.ts';
import { readAuthorities } from './authorities.ts';
import type { RedfishSettings } from './settings.ts';

const LARGEST_REPLY_BYTES = 1024 * 1024;
const MOST_REDIRECTS = 3;
const SILENCE_LIMIT_SECONDS = 20;

export interface Request {
  readonly method: 'GET' | 'POST' | 'PATCH';
  /** As the BMC wrote it. */
  readonly link: string;
  readonly headers?: Readonly<Record<string, string>>;
  readonly body?: object;
}

export interface Reply {
  readonly status: number;
  readonly headers: IncomingHttpHeaders;
  /** Undefined unless it is JSON. */
  readonly body: unknown;
}

function parsed(chunks: readonly Buffer[]): unknown {
  try {
    return JSON.parse(new TextDecoder().decode(Buffer.concat(chunks)));
  } catch {
    return undefined;
  }
}

function isRedirect({ method }: Request, { status }: Reply): boolean {
  return status === 307 || status === 308 || (method === 'GET' && (status === 301 || status === 302));
}

/** HTTPS to one BMC, for the length of one call. No request leaves the BMC's origin, whatever it links to. */
export class Connection {
  readonly #settings: RedfishSettings;
  readonly #agent: Agent;
  readonly #signal: AbortSignal;

  static async open(settings: RedfishSettings, signal: AbortSignal): Promise<Connection> {
    const { trust } = settings;
    const ca = typeof trust === 'string' ? await readAuthorities(trust) : undefined;
    const agent = new Agent({ keepAlive: true, rejectUnauthorized: trust !== false, ca });
    return new Connection(settings, agent, signal);
  }

  private constructor(settings: RedfishSettings, agent: Agent, signal: AbortSignal) {
    this.#settings = settings;
    this.#agent = agent;
    this.#signal = signal;
  }

  async send(asked: Request): Promise<Reply> {
    let url = this.#resolve(asked.link, this.#settings.root);
    for (let redirects = 0; redirects <= MOST_REDIRECTS; redirects++) {
      const reply = await this.#exchange(url, asked);
      if (!isRedirect(asked, reply) || reply.headers.location === undefined) return reply;
      url = this.#resolve(reply.headers.location, url);
    }
    throw new BmcRefusal('The BMC redirects without end.');
  }

  quote(words: string): string {
    return quote(words, this.#settings.password);
  }

  close(): void {
    this.#agent.destroy();
  }

  #resolve(link: string, base: URL): URL {
    const url = URL.canParse(link, base.href) ? new URL(link, base) : undefined;
    if (url?.protocol === 'https:' && url.origin === base.origin) return url;
    throw new BmcRefusal(`The BMC points away from itself, to ${this.quote(link)}. Berth does not follow.`);
  }

  #exchange(url: URL, { method, headers, body }: Request): Promise<Reply> {
    const content = body && JSON.stringify(body);
    const allHeaders = {
      Accept: 'application/json',
      'OData-Version': '4.0',
      ...(content && { 'Content-Type': 'application/json', 'Content-Length': Buffer.byteLength(content) }),
      ...headers,
    };
    const timeout = SILENCE_LIMIT_SECONDS * 1000;
    const options = { method, headers: allHeaders, agent: this.#agent, signal: this.#signal, timeout };
    return new Promise((resolve, reject) => {
      const sent = request(url, options, (response) => this.#read(response).then(resolve, reject));
      sent.on('timeout', () => {
        reject(new Error(`The BMC did not answer within ${SILENCE_LIMIT_SECONDS} s.`));
        sent.destroy();
      });
      sent.on('error', (error) => reject(this.#explain(error, sent.socket)));
      sent.end(content);
    });
  }

  async #read(response: IncomingMessage): Promise<Reply> {
    const chunks: Buffer[] = [];
    let size = 0;
    try {
      for await (const chunk of response) {
        size += chunk.length;
        if (size > LARGEST_REPLY_BYTES) break;
        chunks.push(chunk);
      }
    } catch {
      throw new Error('The BMC broke off its reply.');
    }
    if (size > LARGEST_REPLY_BYTES) throw new BmcRefusal('The BMC sent a reply of more than 1 MiB.');
    return { status: response.statusCode ?? 0, headers: response.headers, body: parsed(chunks) };
  }

  #explain(error: Error, socket: unknown): Error {
    const isUntrusted = this.#settings.trust && socket instanceof TLSSocket && socket.authorizationError;
    if (!isUntrusted) {
      return new Error(`The BMC cannot be reached: ${codeOf(error) ?? this.quote(messageOf(error))}.`);
    }
    return new BmcRefusal(
      `The BMC has a certificate that is not trusted: ${this.quote(error.message)}. ` +
        'Set redfish_verify_ca to the file of its authority.',
    );
  }
}
