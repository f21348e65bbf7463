import { StartupError } from '../platform/index.ts';
import type { NoticeSettings } from '../reservation/index.ts';
import { readAuthorities } from './client/pem.ts';
import { isLoopback } from './control-plane/addresses.ts';
import type { Settings } from './settings.ts';

// No error here repeats the text that it refuses, because a URL or a secret would end up in a log.

type SmtpServer = Omit<NonNullable<NoticeSettings['smtp']>, 'from' | 'ca'>;

const SMTP_PORTS = { implicit: 465, starttls: 587, none: 25 };
const KEY_BYTES = { least: 24, most: 64 };

function tlsOf({ protocol, search }: URL, host: string): SmtpServer['tls'] {
  if (protocol === 'smtps:') {
    if (search !== '') throw new Error('an smtps:// URL takes no options');
    return 'implicit';
  }
  if (search === '') return isLoopback(host) ? 'none' : 'starttls';
  if (search === '?tls=starttls') return 'starttls';
  if (search === '?tls=none') return 'none';
  throw new Error('its only options are ?tls=starttls and ?tls=none');
}

function loginOf({ username, password }: URL): SmtpServer['login'] {
  if (username === '' && password === '') return undefined;
  if (username === '' || password === '') throw new Error('a login needs both a user and a password');
  try {
    return { user: decodeURIComponent(username), password: decodeURIComponent(password) };
  } catch {
    throw new Error('a % in its login must be written %25');
  }
}

function parseSmtpUrl(text: string): SmtpServer {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url?.hostname || !/^smtps?:$/.test(url.protocol) || url.pathname.length > 1 || url.hash) {
    throw new Error('it is not smtp[s]://[USER:PASSWORD@]HOST[:PORT], with the login percent-encoded');
  }
  const host = url.hostname.replace(/^\[|\]$/g, '').toLowerCase();
  const tls = tlsOf(url, host);
  const login = loginOf(url);
  if (login && tls === 'none' && !isLoopback(host)) {
    throw new Error('a login needs TLS, unless the server is on loopback');
  }
  return { host, port: Number(url.port) || SMTP_PORTS[tls], tls, login };
}

function parseSender(text: string): string {
  if (/^[\w.+-]+@[a-z\d][a-z\d.-]*$/i.test(text)) return text;
  throw new Error('it is not a bare address such as berth@example.org');
}

/** Unlike an API's URL, it keeps its query and its last slash, which a receiver may depend on. */
function parseWebhookUrl(text: string): string {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password || url.hash) {
    throw new Error('it is not an http:// or https:// URL without a login');
  }
  return url.href;
}

function parseSecret(text: string): Uint8Array {
  const [, base64 = ''] = /^whsec_([A-Za-z\d+/]+={0,2})$/.exec(text) ?? [];
  const key = Buffer.from(base64, 'base64');
  if (key.length >= KEY_BYTES.least && key.length <= KEY_BYTES.most) return key;
  throw new Error(`it is not whsec_ and then ${KEY_BYTES.least} to ${KEY_BYTES.most} bytes in base64`);
}

export const NOTICE_SETTINGS = {
  'smtp-url': {
    placeholder: 'URL',
    help: 'the mail server for notices about leases: smtp[s]://[USER:PASSWORD@]HOST[:PORT]',
    parse: parseSmtpUrl,
  },
  'smtp-from': { placeholder: 'ADDRESS', help: 'the sender of those emails', parse: parseSender },
  'smtp-ca-file': {
    placeholder: 'FILE',
    help: "who signed the mail server's certificate, in PEM (default: the public authorities)",
    parse: readAuthorities,
  },
  'webhook-url': { placeholder: 'URL', help: 'where to post notices about leases', parse: parseWebhookUrl },
  'webhook-secret': {
    placeholder: 'SECRET',
    help: 'signs those posts: whsec_ and then 24 to 64 random bytes in base64',
    parse: parseSecret,
  },
  'webhook-ca-file': {
    placeholder: 'FILE',
    help: "who signed the receiver's certificate, in PEM (default: the public authorities)",
    parse: readAuthorities,
  },
};

type Name = keyof typeof NOTICE_SETTINGS;

const NEEDS: readonly (readonly [Name, Name])[] = [
  ['smtp-url', 'smtp-from'],
  ['smtp-from', 'smtp-url'],
  ['smtp-ca-file', 'smtp-url'],
  ['webhook-url', 'webhook-secret'],
  ['webhook-secret', 'webhook-url'],
  ['webhook-ca-file', 'webhook-url'],
];

export function noticeSettings(settings: Settings<typeof NOTICE_SETTINGS>): NoticeSettings {
  for (const [given, needed] of NEEDS) {
    if (settings[given] !== undefined && settings[needed] === undefined) {
      throw new StartupError(`--${given} needs --${needed}.`);
    }
  }
  const { 'smtp-url': server, 'smtp-from': from, 'webhook-url': url, 'webhook-secret': key } = settings;
  return {
    smtp: server && from ? { ...server, from, ca: settings['smtp-ca-file'] } : undefined,
    webhook: url && key ? { url, key, ca: settings['webhook-ca-file'] } : undefined,
  };
}
