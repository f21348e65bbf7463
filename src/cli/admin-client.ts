import { readFileSync } from 'node:fs';
import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import { messageOf, StartupError } from '../platform/index.ts';
import { cloudsFile } from './control-plane/data-dir.ts';

const TIMEOUT_MS = 30_000;

interface Login {
  readonly auth_url: string;
  readonly username: string;
  readonly password: string;
  readonly project_name: string;
  readonly user_domain_name: string;
  readonly project_domain_name: string;
}

export type AdminCall = <Reply>(method: string, path: string, body?: object) => Promise<Reply>;

async function readLogin(file: string): Promise<Login> {
  const { parse } = await import('yaml');
  try {
    const login = parse(readFileSync(file, 'utf8'), { schema: 'failsafe' })?.clouds?.berth?.auth;
    if (!URL.canParse(login?.auth_url)) throw new Error('it has no cloud named berth');
    return login;
  } catch (error) {
    throw new StartupError(`Cannot read ${file}: ${messageOf(error).split('\n')[0]}`);
  }
}

function send(
  method: string,
  url: string,
  token: string,
  body: object | undefined,
): Promise<{ token: string; body: string }> {
  const isBytes = body instanceof Uint8Array;
  const headers = {
    'x-auth-token': token,
    'content-type': isBytes ? 'application/octet-stream' : 'application/json',
  };
  return new Promise((resolve, reject) => {
    const refuse = (reason: string): void => reject(new StartupError(`${method} ${url} failed: ${reason}`));
    const outgoing = request(url, { method, headers, agent: false, signal: AbortSignal.timeout(TIMEOUT_MS) });
    outgoing.on('error', (error) => refuse(messageOf(error)));
    outgoing.on('response', async (response) => {
      const reply = await text(response).catch(() => '');
      if ((response.statusCode ?? 500) >= 300) refuse(`${response.statusCode} ${reply}`);
      else resolve({ token: String(response.headers['x-subject-token']), body: reply });
    });
    outgoing.end(isBytes ? body : JSON.stringify(body));
  });
}

/** Logs in with the data directory's `clouds.yaml`, as any other client would. */
export async function logInAsAdmin(dataDir: string): Promise<AdminCall> {
  const login = await readLogin(cloudsFile(dataDir));
  const origin = login.auth_url.replace(/\/identity(\/v3)?\/?$/, '');
  const user = { name: login.username, password: login.password, domain: { name: login.user_domain_name } };
  const project = { name: login.project_name, domain: { name: login.project_domain_name } };
  const auth = { identity: { methods: ['password'], password: { user } }, scope: { project } };
  const { token } = await send('POST', `${origin}/identity/v3/auth/tokens`, '', { auth });
  return async (method, path, body) =>
    JSON.parse((await send(method, origin + path, token, body)).body || 'null');
}
