import { STATUS_CODES } from 'node:http';
import type { Socket } from 'node:net';
import { codeOf } from '../errors.ts';

const REFUSALS: Record<string, [number, string]> = {
  HPE_INVALID_CONTENT_LENGTH: [400, 'The content-length header must be an integer.'],
  HPE_HEADER_OVERFLOW: [431, 'The URL and the headers are too long.'],
  ERR_HTTP_REQUEST_TIMEOUT: [408, 'The request did not arrive in time.'],
};

/** Answers what Node.js could not parse as HTTP. No API is known yet, so the format is Berth's own. */
export function refuseUnreadable(error: Error, socket: Socket): void {
  if (socket.writable) {
    const [status, message] = REFUSALS[codeOf(error) ?? ''] ?? [400, 'The request is not valid HTTP.'];
    const body = JSON.stringify({ error: { status, message } });
    const head = [
      `HTTP/1.1 ${status} ${STATUS_CODES[status]}`,
      'connection: close',
      'content-type: application/json',
      `content-length: ${body.length}`,
    ];
    socket.write(`${head.join('\r\n')}\r\n\r\n${body}`);
  }
  socket.destroy();
}
