import { currentSession, renewalOf } from './session.ts';

/** 2.87 is the last in which a hypervisor tells how many servers it has. */
const COMPUTE_VERSION = 'compute 2.87';
const BAREMETAL_VERSION = 'baremetal 1.67';

const UNREACHABLE = 'Berth cannot be reached. Check your connection.';
/** There a 401 is about the login in the request, and not about the session. */
const TAKES_A_PASSWORD = /^\/identity\/v3\/(auth\/tokens|users\/\w+\/password)$/;

type Headers = Record<string, string>;
type Parameters = Readonly<Record<string, string | number | boolean | undefined>>;

export class Refusal extends Error {
  readonly status: number;
  readonly body: Readonly<Record<string, unknown>>;

  constructor(status: number, text: string) {
    const body = objectIn(text);
    super(reasonIn(body) ?? `Berth answered with the status ${status}.`);
    this.status = status;
    this.body = body;
  }
}

function objectIn(text: string): Record<string, unknown> {
  try {
    return Object(JSON.parse(text));
  } catch {
    return {};
  }
}

/** Each API wraps its message in its own way, and Ironic's is JSON within JSON. */
function reasonIn(body: Record<string, unknown>): string | undefined {
  const { error_message: plain, errors } = body;
  if (typeof plain === 'string') return String(objectIn(plain).faultstring ?? plain);
  if (Array.isArray(errors)) return errors[0]?.detail;
  const [wrapped] = Object.values(body);
  return Object(wrapped).message;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** A template whose values each stay one part of the path. */
export function path(parts: TemplateStringsArray, ...values: string[]): string {
  return String.raw({ raw: parts }, ...values.map(encodeURIComponent));
}

/** Leaves out the parameters that are empty. */
export function withQuery(base: string, parameters: Parameters): string {
  const given = Object.entries(parameters).filter(([, value]) => value !== undefined && value !== '');
  const query = new URLSearchParams(given.map(([key, value]) => [key, String(value)]));
  return given.length > 0 ? `${base}?${query}` : base;
}

function usualHeaders(url: string): Headers {
  const headers: Headers = { accept: 'application/json' };
  const token = currentSession.get()?.token;
  if (token) headers['x-auth-token'] = token;
  if (url.startsWith('/compute/')) headers['openstack-api-version'] = COMPUTE_VERSION;
  if (url.startsWith('/baremetal/')) headers['openstack-api-version'] = BAREMETAL_VERSION;
  return headers;
}

export async function send(method: string, url: string, body?: object, headers?: Headers): Promise<Response> {
  const session = currentSession.get();
  const sent = { ...usualHeaders(url), ...(body && { 'content-type': 'application/json' }), ...headers };
  const request = { method, headers: sent, body: body && JSON.stringify(body), cache: 'no-store' } as const;
  const response = await fetch(url, request).catch(() => {
    throw new Error(UNREACHABLE);
  });
  if (response.ok) return response;
  const refusal = new Refusal(response.status, await response.text());
  if (refusal.status !== 401 || !session || TAKES_A_PASSWORD.test(url)) throw refusal;
  // A request that was refused for its token has done nothing, so it can be sent again.
  await renewalOf(session);
  return send(method, url, body, headers);
}

export async function call<Reply>(
  method: string,
  url: string,
  body?: object,
  headers?: Headers,
): Promise<Reply> {
  const text = await (await send(method, url, body, headers)).text();
  return JSON.parse(text || 'null');
}

export function get<Reply>(url: string): Promise<Reply> {
  return call('GET', url);
}

/** The next page is named by the origin that Berth is known under, which need not be this page's. */
function nextPage(url: string, key: string, page: Record<string, unknown>): string | undefined {
  const links = (page[`${key}_links`] ?? []) as { rel: string; href: string }[];
  const next = links.find(({ rel }) => rel === 'next')?.href ?? page.next;
  return typeof next === 'string' ? url.split('?')[0] + new URL(next, location.origin).search : undefined;
}

/** The items under `key` of every page. */
export async function listAll<Item>(url: string, key: string): Promise<Item[]> {
  const items: Item[] = [];
  for (let next: string | undefined = url; next !== undefined; ) {
    const page: Record<string, unknown> = await get(next);
    items.push(...(page[key] as Item[]));
    next = nextPage(url, key, page);
  }
  return items;
}

interface Watching {
  readonly signal?: AbortSignal;
  onProgress?(sentBytes: number): void;
}

/** `fetch` does not tell how much it has sent. */
export function upload(method: string, url: string, file: Blob, watching: Watching = {}): Promise<string> {
  const headers = { ...usualHeaders(url), 'content-type': 'application/octet-stream' };
  return new Promise((resolve, reject) => {
    watching.signal?.throwIfAborted();
    const request = new XMLHttpRequest();
    request.open(method, url);
    for (const [name, value] of Object.entries(headers)) request.setRequestHeader(name, value);
    request.upload.onprogress = ({ loaded }) => watching.onProgress?.(loaded);
    request.onerror = () => reject(new Error('The upload broke off.'));
    request.onabort = () => reject(new Error('The upload was cancelled.'));
    request.onload = () => {
      if (request.status < 300) resolve(request.responseText);
      else reject(new Refusal(request.status, request.responseText));
    };
    watching.signal?.addEventListener('abort', () => request.abort());
    request.send(file);
  });
}

/** Takes back the first half of a job whose second half fails, so that nothing is left half made. */
export async function orElseDelete<Result>(url: string, rest: () => Promise<Result>): Promise<Result> {
  try {
    return await rest();
  } catch (error) {
    await call('DELETE', url).catch(() => undefined);
    throw error;
  }
}
