import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { setTimeout as delay } from 'node:timers/promises';
import { Client } from '../../test/support/client.js';
import { BERTH, PASSWORD } from '../kills/service.js';
import { check } from '../tasks.js';

const PATIENCE_MS = 90_000;
const EXPECTED_LINE = /^\{"level":"(info|warn)"|database is (back|not available)/;
const VERSIONS = { 'openstack-api-version': 'compute 2.74, placement 1.39' };

/** Resolves with the first thing that `look` finds. */
export async function until(what, look) {
  const deadline = performance.now() + PATIENCE_MS;
  for (;;) {
    const found = await look();
    if (found) return found;
    check(performance.now() < deadline, `Gave up waiting for ${what}`);
    await delay(20);
  }
}

/** One `berth serve` after another, on one port. */
export class Replica {
  origin = 'http://127.0.0.1:0';
  token;
  #args;
  #onFault;
  #child;

  constructor({ dataDir, database, simulate }, onFault) {
    this.#args = ['serve', '--data-dir', dataDir, '--database', database, '--simulate', simulate];
    this.#onFault = onFault;
  }

  get client() {
    return new Client(this.origin, { 'x-auth-token': this.token, connection: 'close', ...VERSIONS });
  }

  async start() {
    const args = [BERTH, ...this.#args, '--listen', new URL(this.origin).host];
    const child = spawn(process.execPath, args, { env: { BERTH_ADMIN_PASSWORD: PASSWORD } });
    this.#child = child;
    child.once('exit', (status) => status && this.#onFault(`berth serve ended with ${status}`));
    createInterface({ input: child.stderr }).on('line', (line) => {
      if (!EXPECTED_LINE.test(line)) this.#onFault(`It logged ${line}`);
    });
    for await (const line of createInterface({ input: child.stdout })) {
      [, this.origin] = /serving on (\S+)$/.exec(line);
      return;
    }
    throw new Error('berth serve did not start');
  }

  signal(name) {
    this.#child.kill(name);
  }

  async end(signal) {
    const child = this.#child;
    if (!child || child.exitCode !== null || child.signalCode !== null) return;
    child.kill(signal);
    await once(child, 'exit');
  }

  async isHealthy() {
    return (await this.client.get('/healthz')).status === 200;
  }

  async leads() {
    return /^berth_leading 1/m.test((await this.client.get('/metrics')).body);
  }
}

export async function logIn(replicas) {
  const named = { name: 'admin', domain: { id: 'default' } };
  const identity = { methods: ['password'], password: { user: { ...named, password: PASSWORD } } };
  const auth = { identity, scope: { project: named } };
  const { headers } = await new Client(replicas[0].origin).post('/identity/v3/auth/tokens', { auth });
  for (const replica of replicas) replica.token = headers.get('x-subject-token');
}

/** The lead first, once all are healthy. */
export async function byRank(replicas) {
  for (const replica of replicas) await until('health', () => replica.isHealthy());
  const leading = await Promise.all(replicas.map((replica) => replica.leads()));
  check(leading.filter(Boolean).length === 1, `The replicas that lead are ${leading}`);
  return [...replicas.filter((_, at) => leading[at]), ...replicas.filter((_, at) => !leading[at])];
}
