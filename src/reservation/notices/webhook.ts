import { createHmac } from 'node:crypto';
import { type Clock, isoSeconds } from '../../platform/index.ts';
import { type Channel, type Message, Refusal } from './channel.ts';
import type { WebhookSettings } from './settings.ts';

/** These refuse the notice itself. A 401, a 404 or a redirect may pass once someone mends a secret or a URL. */
const PERMANENT_STATUSES = [400, 410, 413, 415, 422];

function bodyOf(id: string, { kind, time, lease }: Message): string {
  return JSON.stringify({
    id,
    event: `lease.${kind}`,
    time: isoSeconds(time),
    lease: {
      id: lease.id,
      name: lease.name,
      project_id: lease.projectId,
      user_id: lease.userId,
      start: isoSeconds(lease.start),
      end: isoSeconds(lease.end),
      reasons: lease.reasons,
    },
  });
}

/** As the Standard Webhooks specification lays down. Each try has its own time, so that replays can be refused. */
function signedHeaders(key: Uint8Array, id: string, now: number, body: string): Record<string, string> {
  const timestamp = String(Math.floor(now / 1000));
  const signature = createHmac('sha256', key).update(`${id}.${timestamp}.${body}`).digest('base64');
  return { 'webhook-id': id, 'webhook-timestamp': timestamp, 'webhook-signature': `v1,${signature}` };
}

/** Resolves with the status. The reply's body is never read, so it can be neither endless nor slow. */
async function post(
  { url, ca }: WebhookSettings,
  headers: Record<string, string>,
  body: string,
  signal: AbortSignal,
): Promise<number> {
  const { request } = url.startsWith('https:') ? await import('node:https') : await import('node:http');
  const options = { method: 'POST', headers, ca, rejectUnauthorized: true, agent: false, signal };
  return new Promise((resolve, reject) => {
    const outgoing = request(url, options, (reply) => {
      resolve(reply.statusCode ?? 0);
      reply.destroy();
    });
    outgoing.on('error', reject);
    // A reply that switches protocols closes the request with neither a response nor an error.
    outgoing.on('close', () => reject(new Refusal('The receiver hung up.', false)));
    outgoing.end(body);
  });
}

export function webhookChannel(settings: WebhookSettings, clock: Clock): Channel<Message> {
  return async (id, message, signal) => {
    const body = bodyOf(id, message);
    const headers = {
      'content-type': 'application/json',
      'user-agent': 'Berth',
      ...signedHeaders(settings.key, id, clock.now(), body),
    };
    const status = await post(settings, headers, body, signal);
    if (status >= 200 && status < 300) return;
    throw new Refusal(`The receiver answered ${status}.`, PERMANENT_STATUSES.includes(status));
  };
}
