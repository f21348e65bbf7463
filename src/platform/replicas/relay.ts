import { once } from 'node:events';
import http, { type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from 'node:http';
import net, { type Socket } from 'node:net';
import { type Duplex, pipeline } from 'node:stream';
import tls from 'node:tls';
import { refuseUpgrade } from '../http/refusal.ts';
import type { Site } from '../http/router.ts';
import { headOf } from '../http/upgrades.ts';
import { MISDIRECTED, probeFor, relayHeaders } from './relayed.ts';
import { type LeadRecord, outcomeUnknown } from './replica.ts';
import type { Switchboard } from './switchboard.ts';

const CONNECT_TIMEOUT_MS = 3000;
/** Shorter than the lead's, so that the lead never closes a connection that is about to be used. */
const IDLE_MS = 30_000;
/** An answer that the old lead has sent may still be on its way. */
const LAST_ANSWERS_MS = 500;
const HOP_BY_HOP = ['connection', 'keep-alive', 'te', 'trailer', 'transfer-encoding', 'upgrade', 'expect'];
const CHUNKED = { 'transfer-encoding': 'chunked' };

function endToEnd(headers: IncomingHttpHeaders): IncomingHttpHeaders {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !HOP_BY_HOP.includes(name)));
}

/** Nothing is sent before the other end has shown the lead's own certificate. */
async function dial({ host, port, fingerprint }: LeadRecord): Promise<Socket> {
  const socket = fingerprint
    ? tls.connect({ host, port, rejectUnauthorized: false })
    : net.connect(port, host);
  socket.on('error', () => socket.destroy());
  try {
    await once(socket, fingerprint ? 'secureConnect' : 'connect', {
      signal: AbortSignal.timeout(CONNECT_TIMEOUT_MS),
    });
    if (socket instanceof tls.TLSSocket && socket.getPeerX509Certificate()?.fingerprint256 !== fingerprint) {
      throw new Error("its certificate is not the lead's");
    }
    return socket.setNoDelay();
  } catch (error) {
    socket.destroy();
    throw error;
  }
}

/** Passes requests and sockets to the lead. One that the lead cannot have acted on goes back to the switchboard. */
export class Relay implements Site {
  readonly #lead: () => LeadRecord;
  readonly #switchboard: Switchboard;
  readonly #agent = new http.Agent({ keepAlive: true, timeout: IDLE_MS });
  readonly #sockets = new Set<Socket>();
  #isClosed = false;

  constructor(lead: () => LeadRecord, switchboard: Switchboard) {
    this.#lead = lead;
    this.#switchboard = switchboard;
    this.#agent.createConnection = (_options, connected) => {
      this.#dial().then(
        (socket) => connected?.(null, socket),
        (error) => connected?.(error, undefined as never),
      );
      return undefined;
    };
  }

  /** Throws why the lead cannot be reached, if it cannot. */
  async probe(): Promise<void> {
    const socket = await this.#dial();
    try {
      const question = http.request({ ...probeFor(this.#lead().secret), createConnection: () => socket });
      question.on('error', () => undefined).end();
      const [answer] = await once(question, 'response', { signal: AbortSignal.timeout(CONNECT_TIMEOUT_MS) });
      if (answer.statusCode !== 204) throw new Error('something else answers there');
    } finally {
      socket.destroy();
    }
  }

  handle(request: IncomingMessage, response: ServerResponse): void {
    if (response.destroyed) return;
    if (this.#isClosed) {
      void this.#switchboard.retry(request, response);
      return;
    }
    const { method, url: path, headers } = request;
    const isRead = method === 'GET' || method === 'HEAD';
    const isChunked = headers['transfer-encoding'] !== undefined;
    const hasBody = isChunked || Number(headers['content-length']) > 0;
    // The body waits until the lead asks for it. Till then nothing has happened, and it is still here to be sent again.
    const framing = { ...(hasBody && { expect: '100-continue' }), ...(isChunked && CHUNKED) };
    const added = { ...relayHeaders(request, this.#lead().secret), ...framing };
    const outgoing = http.request({
      agent: this.#agent,
      method,
      path,
      headers: { ...endToEnd(headers), ...added },
    });
    let isRepeatable = true;
    let isSettled = false;
    const abandon = (): void => {
      isSettled = true;
      outgoing.destroy();
    };
    const giveBack = (): void => {
      response.off('close', abandon);
      abandon();
      void this.#switchboard.retry(request, response);
    };

    response.once('close', abandon);
    outgoing.once('response', (answer) => {
      if (answer.statusCode === MISDIRECTED) return giveBack();
      isSettled = true;
      // If the lead has answered early, the rest of the body is not read, and the connection cannot be used again.
      const ending = request.complete ? {} : { connection: 'close' };
      response.writeHead(answer.statusCode ?? 502, { ...endToEnd(answer.headers), ...ending });
      pipeline(answer, response, () => undefined);
    });
    outgoing.on('error', () => {
      if (isSettled) return;
      if (isRepeatable) giveBack();
      else this.#switchboard.refuse(response, outcomeUnknown('The leading replica'));
      isSettled = true;
    });
    if (hasBody) {
      outgoing.once('continue', () => {
        isRepeatable = false;
        request.pipe(outgoing);
      });
    } else {
      outgoing.once('socket', () => {
        isRepeatable = isRead;
      });
      outgoing.end();
    }
  }

  upgrade(request: IncomingMessage, socket: Duplex, head: Buffer): void {
    const headers = { ...request.headersDistinct, ...relayHeaders(request, this.#lead().secret) };
    this.#dial().then(
      (lead) => {
        lead.write(Buffer.concat([headOf(request, headers), head]));
        pipeline(socket, lead, () => undefined);
        pipeline(lead, socket, () => socket.destroy());
      },
      (error) => refuseUpgrade(socket, error),
    );
  }

  close(): void {
    this.#isClosed = true;
    const cut = (): void => {
      for (const socket of this.#sockets) socket.destroy();
    };
    setTimeout(cut, LAST_ANSWERS_MS).unref();
  }

  async #dial(): Promise<Socket> {
    const socket = await dial(this.#lead());
    this.#sockets.add(socket);
    socket.once('close', () => this.#sockets.delete(socket));
    if (!this.#isClosed) return socket;
    socket.destroy();
    throw new Error('it no longer leads');
  }
}
