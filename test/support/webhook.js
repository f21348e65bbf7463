import { createHmac, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

function isSigned(key, headers, raw) {
  const content = [headers['webhook-id'], headers['webhook-timestamp'], raw].join('.');
  const expected = `v1,${createHmac('sha256', key).update(content).digest('base64')}`;
  return (headers['webhook-signature'] ?? '').split(' ').includes(expected);
}

/**
 * A receiver of webhooks on loopback, until the test ends. With a `certificate` it speaks HTTPS.
 * `requests` has every try, and `events` the bodies that it took. A bad signature gets a 401.
 */
export async function startWebhook({ certificate } = {}) {
  const key = randomBytes(32);
  const requests = [];
  const events = [];
  let fault;

  async function receive(request, response) {
    const raw = await text(request);
    const { url: path, headers } = request;
    const signed = isSigned(key, headers, raw);
    const body = JSON.parse(raw);
    requests.push({ path, headers, raw, body, signed });
    if (fault === 'silence') return;
    if (fault === 'hang-up') return response.destroy();
    if (fault !== undefined) return response.writeHead(fault, { location: '/elsewhere' }).end();
    if (signed) events.push(body);
    response.writeHead(signed ? 204 : 401).end();
  }

  const server = certificate ? https.createServer(certificate) : http.createServer();
  server.on('request', (request, response) => receive(request, response).catch(() => response.destroy()));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });

  const url = `${certificate ? 'https' : 'http'}://127.0.0.1:${server.address().port}/notices`;
  return {
    url,
    secret: `whsec_${key.toString('base64')}`,
    /** The `webhook` of Berth's notice settings. */
    settings: { url, key, ca: certificate?.cert },
    requests,
    events,
    /** Meets every request with a status, 'silence' or 'hang-up', until `recover`. */
    fail(how) {
      fault = how;
    },
    recover() {
      fault = undefined;
    },
  };
}
