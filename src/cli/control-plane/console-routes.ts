import { readdir, readFile } from 'node:fs/promises';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import { notFound, Reply, type RequestContext, type Route, route, Type } from '../../platform/index.ts';

const BUILT = fileURLToPath(new URL('../../../dist/console', import.meta.url));

const TYPE_BY_EXTENSION: Readonly<Record<string, string>> = {
  '.html': 'text/html; charset=utf-8',
  '.js': 'text/javascript; charset=utf-8',
  '.css': 'text/css; charset=utf-8',
  '.svg': 'image/svg+xml',
};

const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  // The terminal writes its own style sheet. With nowhere else to load from, a style can leak nothing.
  "style-src 'self' 'unsafe-inline'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
];

const GUARDS = {
  'content-security-policy': POLICY.join('; '),
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'no-referrer',
  'cross-origin-opener-policy': 'same-origin',
};

/** An asset's name has a digest of its contents. */
const FOR_EVER = 'public, max-age=31536000, immutable';

const zippedAssets = new Map<string, Buffer>();

function replyWith(name: string, body: Buffer, headers: Record<string, string>): Reply {
  const type = TYPE_BY_EXTENSION[path.extname(name)] ?? 'text/plain; charset=utf-8';
  return new Reply({ body, headers: { ...GUARDS, ...headers, 'content-type': type } });
}

async function sendPage(): Promise<Reply> {
  const page = await readFile(path.join(BUILT, 'index.html')).catch(() => {
    throw notFound('The web console is not built. Run "npm run build".');
  });
  return replyWith('index.html', page, { 'cache-control': 'no-cache' });
}

async function sendAsset(name: string, request: RequestContext): Promise<Reply> {
  const folder = path.join(BUILT, 'assets');
  const names = await readdir(folder).catch((): string[] => []);
  if (!names.includes(name)) throw notFound('The web console has no such file. Reload its page.');
  const file = path.join(folder, name);
  const headers = { 'cache-control': FOR_EVER, vary: 'accept-encoding' };
  if (!/\bgzip\b(?!;q=0(\.0*)?(,|$))/.test(request.headers['accept-encoding'] ?? '')) {
    return replyWith(name, await readFile(file), headers);
  }
  const zipped = zippedAssets.get(name) ?? (await promisify(gzip)(await readFile(file)));
  zippedAssets.set(name, zipped);
  return replyWith(name, zipped, { ...headers, 'content-encoding': 'gzip' });
}

/** The console's files, and the one thing that it shows before a login. */
export function consoleRoutes(isSimulated: () => boolean): Route[] {
  return [
    route({
      method: 'GET',
      path: '/',
      access: 'public',
      // Mail programs add parameters to the links that they pass on.
      query: Type.Object({}, { additionalProperties: true }),
      handle: sendPage,
    }),
    route({
      method: 'GET',
      path: '/assets/:name',
      access: 'public',
      handle: (request) => sendAsset(request.params.name, request),
    }),
    route({
      method: 'GET',
      path: '/berth/v1/site',
      access: 'public',
      handle: async () => ({ site: { simulated: isSimulated() } }),
    }),
  ];
}
