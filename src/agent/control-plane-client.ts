import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import type { Duplex } from 'node:stream';
import { json } from 'node:stream/consumers';
import { setTimeout as delay } from 'node:timers/promises';
import { WebSocket } from 'ws';
import {
  AGENT_PATHS,
  type AgentMessage,
  type Channel,
  type HostReport,
  PIPE_SOCKET_OPTIONS,
  type PipeId,
  socketChannel,
  socketStream,
  tlsProblemOf,
} from '../protocol/index.ts';
import { AgentSetupError } from './driver.ts';
import { reasonOf } from './supervisor.ts';

const HANDSHAKE_TIMEOUT_MS = 5000;
const SILENCE_TIMEOUT_MS = 60_000;
const PIPE_RETRY_MS = 250;

const CREDENTIAL_REFUSED = 'The control plane refused this host. Join again with a new --join token.';

/** The control plane answered, and the answer was no. */
export class Refused extends Error {}

async function refusalOf(response: IncomingMessage): Promise<Error> {
  const body = (await json(response).catch(() => undefined)) as { error?: { message?: string } } | undefined;
  const message = body?.error?.message ?? `It answered with status ${response.statusCode}.`;
  return (response.statusCode ?? 500) >= 500 ? new Error(message) : new Refused(message);
}

function explained(error: Error): Error {
  const problem = tlsProblemOf(error, 'Name its authority with --ca-file.');
  return problem === undefined ? error : new Error(problem);
}

/** All that an agent asks of the control plane over the network. */
export class ControlPlaneClient {
  readonly #server: string;
  readonly #secret: string;
  readonly #tls: { readonly ca: string | undefined; readonly rejectUnauthorized: true };

  /** `authorities` are certificates to trust in place of the system's. */
  constructor(server: string, secret: string, authorities?: string) {
    this.#tls = { ca: authorities, rejectUnauthorized: true };
    this.#server = server;
    this.#secret = secret;
  }

  /** Registers this agent's secret in place of its earlier one, and returns the name that the token gives the host. */
  async join(token: string, host: HostReport, earlierSecret?: string): Promise<string> {
    try {
      const body = { secret: this.#secret, earlierSecret, host };
      const response = await this.#request(AGENT_PATHS.join, token, body);
      return ((await json(response)) as { name: string }).name;
    } catch (error) {
      throw new AgentSetupError(`Cannot join ${this.#server}: ${reasonOf(error)}`);
    }
  }

  openImage(imageId: string, signal: AbortSignal): Promise<IncomingMessage> {
    return this.#request(`${AGENT_PATHS.images}/${imageId}`, this.#secret, undefined, signal);
  }

  dial(): Promise<Channel<AgentMessage>> {
    return new Promise((resolve, reject) => {
      const socket = new WebSocket(this.#server.replace(/^http/, 'ws') + AGENT_PATHS.socket, {
        ...this.#tls,
        headers: { authorization: `Bearer ${this.#secret}` },
        handshakeTimeout: HANDSHAKE_TIMEOUT_MS,
      });
      socket.on('open', () => resolve(socketChannel(socket)));
      socket.on('error', (error) => reject(explained(error)));
      socket.on('unexpected-response', (_request, { statusCode }) => {
        reject(
          statusCode === 401 ? new AgentSetupError(CREDENTIAL_REFUSED) : new Error(`Status ${statusCode}`),
        );
        socket.terminate();
      });
    });
  }

  /** The handshake ends when the other end has come, which may take as long as the signal allows. */
  async dialPipe(id: PipeId, channel: string, signal: AbortSignal): Promise<Duplex> {
    while (true) {
      const stream = await this.#tryPipe(id, channel, signal);
      if (stream) return stream;
      await delay(PIPE_RETRY_MS, undefined, { signal });
    }
  }

  /** Gives nothing if the control plane is stopping or changing its lead, which must fail no move or snapshot. */
  #tryPipe(id: PipeId, channel: string, signal: AbortSignal): Promise<Duplex | undefined> {
    return new Promise((resolve, reject) => {
      const query = new URLSearchParams({ id, channel });
      const socket = new WebSocket(`${this.#server.replace(/^http/, 'ws')}${AGENT_PATHS.pipe}?${query}`, {
        ...PIPE_SOCKET_OPTIONS,
        ...this.#tls,
        headers: { authorization: `Bearer ${this.#secret}` },
        // Masks protect proxies from scripts in browsers. One of zeros costs no pass over the bytes.
        generateMask: (mask) => mask.fill(0),
      });
      const giveUp = (): void => socket.terminate();
      signal.addEventListener('abort', giveUp);
      socket.on('open', () => {
        signal.removeEventListener('abort', giveUp);
        resolve(socketStream(socket));
      });
      socket.on('unexpected-response', (_request, { statusCode = 500 }) => {
        signal.removeEventListener('abort', giveUp);
        if (statusCode >= 500) resolve(undefined);
        else reject(new Error(`Cannot open a transfer: It was refused with status ${statusCode}.`));
        socket.terminate();
      });
      socket.on('error', (error) => reject(new Error(`Cannot open a transfer: ${explained(error).message}`)));
    });
  }

  #request(path: string, bearer: string, body?: object, signal?: AbortSignal): Promise<IncomingMessage> {
    return new Promise((resolve, reject) => {
      const request = (this.#server.startsWith('https:') ? https : http).request(this.#server + path, {
        ...this.#tls,
        method: body ? 'POST' : 'GET',
        headers: {
          authorization: `Bearer ${bearer}`,
          ...(body ? { 'content-type': 'application/json' } : {}),
        },
        timeout: SILENCE_TIMEOUT_MS,
        agent: false,
        signal,
      });
      request.on('timeout', () => request.destroy(new Error('The control plane fell silent.')));
      request.on('error', (error) => reject(explained(error)));
      request.on('response', (response) => {
        if (response.statusCode === 200) resolve(response);
        else refusalOf(response).then(reject, reject);
      });
      request.end(body && JSON.stringify(body));
    });
  }
}
