import { randomUUID } from 'node:crypto';
import { type ServerResponse, STATUS_CODES } from 'node:http';
import type { Duplex } from 'node:stream';
import { ApiError } from '../errors.ts';
import { type Api, type FailedRequest, Reply } from './api.ts';

/** As much of an API as it takes to refuse in its words. */
export type ErrorFormat = Pick<Api, 'prefix' | 'renderError'>;

export function newRequestId(): string {
  return `req-${randomUUID()}`;
}

/** The format of Berth's own routes, and of paths outside every API. */
export function renderPlainError(error: ApiError, { requestId }: Pick<FailedRequest, 'requestId'>): object {
  return { error: { status: error.status, message: error.message, request_id: requestId } };
}

/** The one with the longest prefix that fits. */
export function apiFor<Format extends ErrorFormat>(apis: readonly Format[], url = ''): Format | undefined {
  const fitting = apis.filter(({ prefix }) => url.startsWith(prefix));
  return fitting.sort((a, b) => b.prefix.length - a.prefix.length)[0];
}

/** Answers a request that has reached no router. */
export function refuse(response: ServerResponse, error: ApiError, formats: readonly ErrorFormat[]): void {
  const { url, headers } = response.req;
  const requestId = newRequestId();
  const render = apiFor(formats, url)?.renderError ?? renderPlainError;
  const rendered = render(error, { requestId, headers, version: undefined });
  const parts: Reply['parts'] = rendered instanceof Reply ? rendered.parts : { body: rendered };
  const body = typeof parts.body === 'string' ? parts.body : JSON.stringify(parts.body);
  response.writeHead(error.status, {
    'content-type': 'application/json',
    'content-length': Buffer.byteLength(body),
    'x-openstack-request-id': requestId,
    ...error.headers,
    ...parts.headers,
  });
  response.end(body);
}

export function refuseUpgrade(socket: Duplex, error: unknown): void {
  const status = error instanceof ApiError ? error.status : 503;
  const reply = `HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\nconnection: close\r\ncontent-length: 0\r\n\r\n`;
  socket.end(reply, () => socket.destroy());
}
