// What any installed Berth must do, tried only through its command and HTTP.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { run, usersEnvironment } from './programs.js';

const PATIENCE_MS = 60_000;
const TYPE_BY_EXTENSION = { '.js': 'text/javascript', '.css': 'text/css', '.svg': 'image/svg+xml' };

async function request(url, options) {
  const reply = await fetch(url, { ...options, signal: AbortSignal.timeout(PATIENCE_MS) });
  if (!reply.ok) assert.fail(`${url} answered ${reply.status}: ${await reply.text()}`);
  return reply;
}

async function whileServing(berth, cwd, password, body) {
  const child = spawn(berth, ['serve', '--demo', '--listen', '127.0.0.1:0'], {
    cwd,
    env: { ...usersEnvironment(), BERTH_ADMIN_PASSWORD: password },
    timeout: 3 * PATIENCE_MS,
    killSignal: 'SIGKILL',
  });
  const ended = new Promise((resolve) => child.on('close', resolve));
  let output = '';
  const serving = new Promise((resolve, reject) => {
    const collect = (chunk) => {
      output += chunk;
      const [, origin] = /serving on (\S+)\n/.exec(output) ?? [];
      if (origin) resolve(origin);
    };
    child.stdout.on('data', collect);
    child.stderr.on('data', collect);
    child.on('error', reject);
    child.on('close', () => reject(new Error(`berth serve ended before it served:\n${output}`)));
  });
  try {
    return await body(await serving);
  } finally {
    child.kill();
    await ended;
  }
}

async function logIn(origin, password) {
  const admin = { name: 'admin', domain: { id: 'default' } };
  const identity = { methods: ['password'], password: { user: { ...admin, password } } };
  const reply = await request(`${origin}/identity/v3/auth/tokens`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ auth: { identity, scope: { project: admin } } }),
  });
  const headers = {
    'content-type': 'application/json',
    'x-auth-token': reply.headers.get('x-subject-token'),
  };
  return async (target, body) => {
    const options = { headers };
    if (body) Object.assign(options, { method: 'POST', body: JSON.stringify(body) });
    if (body instanceof Buffer) {
      Object.assign(options, { body, headers: { ...headers, 'content-type': 'application/octet-stream' } });
    }
    return (await request(origin + target, options)).json();
  };
}

async function bootServer(call) {
  const demoIn = async (api, kind) =>
    (await call(`${api}/${kind}`))[kind].find(({ name }) => name === 'demo').id;
  const { server } = await call('/compute/v2.1/servers', {
    server: {
      name: 'first',
      flavorRef: await demoIn('/compute/v2.1', 'flavors'),
      imageRef: await demoIn('/image/v2', 'images'),
      networks: [{ uuid: await demoIn('/networking/v2.0', 'networks') }],
    },
  });
  const deadline = Date.now() + PATIENCE_MS;
  for (;;) {
    const { status, fault } = (await call(`/compute/v2.1/servers/${server.id}`)).server;
    if (status === 'ACTIVE') return;
    assert(status === 'BUILD' && Date.now() < deadline, `The server is ${status}. ${fault?.message ?? ''}`);
    await sleep(100);
  }
}

const assetsNamedIn = (text) => [...text.matchAll(/\bassets\/([\w.-]+\.\w+)/g)].map(([, name]) => name);

/** Follows the scripts too, as they name the parts that load later. */
async function fetchConsole(origin) {
  const page = await request(`${origin}/`);
  assert.match(page.headers.get('content-type'), /^text\/html/);
  const names = new Set(assetsNamedIn(await page.text()));
  assert(
    [...names].some((name) => name.endsWith('.js')),
    "The console's page names no script.",
  );
  for (const name of names) {
    const asset = await request(`${origin}/assets/${name}`);
    const type = TYPE_BY_EXTENSION[path.extname(name)] ?? '';
    assert(asset.headers.get('content-type').startsWith(type), `${name} is not served as ${type}.`);
    const text = await asset.text();
    assert(text.length > 0, `${name} is empty.`);
    for (const next of assetsNamedIn(text)) names.add(next);
  }
  return [...names];
}

/** Runs the command `berth` in the folder `cwd`, which gets its data. Gives the names of the console's assets. */
export async function checkInstalled(berth, { cwd, version }) {
  assert.equal((await run(berth, ['--version'], { cwd })).trim(), version);
  const password = randomUUID();
  return whileServing(berth, cwd, password, async (origin) => {
    const call = await logIn(origin, password);
    await bootServer(call);
    const assets = await fetchConsole(origin);
    // Only this loads the library with which Fastify answers in process, and an install may pick other versions for it.
    const rack = Buffer.from('name,driver,class\nspare,fake-hardware,spare\n');
    await call('/berth/v1/rack-files?name=rack.csv&dry_run=true', rack);
    await run(berth, ['audit'], { cwd });
    // For this, the server has to find its own command.
    assert.equal((await call('/berth/v1/audit')).audit.count, 0);
    return assets;
  });
}
