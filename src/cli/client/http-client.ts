import http from 'node:http';
import https from 'node:https';
import { setTimeout as delay } from 'node:timers/promises';
import { codeOf, messageOf, StartupError } from '../../platform/index.ts';
import { tlsProblemOf } from '../../protocol/index.ts';

const PASSING_STATUSES = [429, 500, 502, 503, 504];
const PASSING_CODES = ['ECONNRESET', 'EPIPE', 'ETIMEDOUT', 'EAI_AGAIN'];
const OUTAGE_CODES = [...PASSING_CODES, 'ECONNREFUSED', 'EHOSTUNREACH', 'ENETUNREACH'];
const LONGEST_QUOTE = 300;
const TRUST_REMEDY = 'Name its authority with --ca-file, or with cacert in clouds.yaml.';

export interface TlsSettings {
  readonly rejectUnauthorized: boolean;
  readonly ca: string | undefined;
  readonly cert: string | undefined;
  readonly key: string | undefined;
}

export interface Patience {
  /** How long the other side may stay silent. */
  readonly timeoutMs: number;
  /** The pause before each further try after a passing fault. Only for requests that are safe to repeat. */
  readonly retryDelaysMs: readonly number[];
}

export interface HttpRequest {
  readonly method: string;
  readonly url: string;
  readonly headers?: Readonly<Record<string, string>>;
  /** Bytes go as they are, and anything else as JSON. */
  readonly body?: object | undefined;
}

export interface HttpReply {
  readonly status: number;
  readonly headers: http.IncomingHttpHeaders;
  readonly text: string;
}

export function requestFailed({ method, url }: HttpRequest, reason: string, cause?: unknown): StartupError {
  return new StartupError(`${method} ${url} failed: ${reason}`, { cause });
}

/** A reply that does not report success. */
export class RefusedRequest extends StartupError {
  readonly reply: HttpReply;
  /** In the server's words, on one line. */
  readonly reason: string;

  constructor(request: HttpRequest, reply: HttpReply) {
    const reason = reasonIn(reply).replace(/[\s\p{Cc}]+/gu, ' ');
    super(requestFailed(request, `${reply.status} ${reason}`).message);
    this.reason = reason;
    this.reply = reply;
  }
}

export function isRefusal(error: unknown, status: number): error is RefusedRequest {
  return error instanceof RefusedRequest && error.reply.status === status;
}

/** The server is away or overloaded. Whether it acted on the request is not known. */
export function isOutage(error: unknown): error is StartupError {
  if (error instanceof RefusedRequest) return PASSING_STATUSES.includes(error.reply.status);
  return error instanceof StartupError && OUTAGE_CODES.includes(codeOf(error.cause) ?? '');
}

/** The message in an error of Placement's format, Blazar's or Keystone's, or else the start of the text. */
function reasonIn({ text, headers }: HttpReply): string {
  if (headers.location !== undefined) return `redirected to ${headers.location}`;
  try {
    const { errors, error_message: blazarMessage, error } = JSON.parse(text);
    return (errors?.[0].detail ?? blazarMessage ?? error.message).toString();
  } catch {
    return text.slice(0, LONGEST_QUOTE);
  }
}

/** The JSON of a reply that reports success, or null if it has no body. Any other reply throws. */
export function bodyOf(request: HttpRequest, reply: HttpReply): unknown {
  if (reply.status >= 300) throw new RefusedRequest(request, reply);
  try {
    return JSON.parse(reply.text || 'null');
  } catch {
    throw requestFailed(request, 'the answer is not JSON');
  }
}

/** Keeps its connections open. It follows no redirect, which would carry a token to wherever it points. */
export class HttpClient {
  readonly #tls: TlsSettings;
  readonly #patience: Patience;
  readonly #plainAgent = new http.Agent({ keepAlive: true });
  readonly #tlsAgent = new https.Agent({ keepAlive: true });
  /** A refused connection to one of these is a restart. To any other, it is a wrong address. */
  readonly #hostsHeardFrom = new Set<string>();

  constructor(tls: TlsSettings, patience: Patience) {
    this.#tls = tls;
    this.#patience = patience;
  }

  async send(request: HttpRequest): Promise<HttpReply> {
    const url = new URL(request.url);
    for (let attempt = 0; ; attempt++) {
      const pauseMs = this.#patience.retryDelaysMs[attempt];
      try {
        const reply = await this.#sendOnce(url, request);
        this.#hostsHeardFrom.add(url.host);
        if (pauseMs === undefined || !PASSING_STATUSES.includes(reply.status)) return reply;
      } catch (error) {
        if (pauseMs === undefined || !this.#mayPass(error, url))
          throw requestFailed(request, tlsProblemOf(error, TRUST_REMEDY) ?? messageOf(error), error);
      }
      await delay(pauseMs);
    }
  }

  #mayPass(error: unknown, url: URL): boolean {
    const code = codeOf(error) ?? '';
    return code === 'ECONNREFUSED' ? this.#hostsHeardFrom.has(url.host) : PASSING_CODES.includes(code);
  }

  #sendOnce(url: URL, { method, headers, body }: HttpRequest): Promise<HttpReply> {
    const isBytes = body instanceof Uint8Array;
    const type = body && { 'content-type': isBytes ? 'application/octet-stream' : 'application/json' };
    const timeout = this.#patience.timeoutMs;
    const options = { method, timeout, headers: { accept: 'application/json', ...type, ...headers } };
    return new Promise((resolve, reject) => {
      const outgoing =
        url.protocol === 'https:'
          ? https.request(url, { ...options, ...this.#tls, agent: this.#tlsAgent })
          : http.request(url, { ...options, agent: this.#plainAgent });
      outgoing.on('error', reject);
      outgoing.on('timeout', () => {
        outgoing.destroy(Object.assign(new Error(`no answer in ${timeout / 1000} s`), { code: 'ETIMEDOUT' }));
      });
      outgoing.on('response', (response) => {
        const chunks: Buffer[] = [];
        response.on('error', reject);
        response.on('data', (chunk) => chunks.push(chunk));
        response.on('end', () => {
          const { statusCode: status = 500 } = response;
          resolve({ status, headers: response.headers, text: Buffer.concat(chunks).toString() });
        });
      });
      outgoing.end(isBytes ? body : JSON.stringify(body));
    });
  }
}
