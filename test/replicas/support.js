import { once } from 'node:events';
import { rmSync } from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import pg from 'pg';
import { pino } from 'pino';
import { expect, onTestFinished } from 'vitest';
import { Journal, runAgent, SimulatedDriver } from '../../src/agent/index.ts';
import { auditDatabase } from '../../src/audit/index.ts';
import { SERVICE_NAMES } from '../../src/cli/control-plane/catalog.ts';
import { startControlPlane } from '../../src/cli/control-plane/control-plane.ts';
import { systemClock } from '../../src/platform/index.ts';
import { Client } from '../support/client.js';
import { ADMIN_PASSWORD, eventually, Tenant } from '../support/cloud.js';
import { storageForTest } from '../support/storage.js';

/** A replica in this process, for the length of one test. */
export async function startReplica({ dataDir, database }, overrides = {}, signal = undefined) {
  const options = {
    listen: { host: '127.0.0.1', port: 0 },
    dataDir,
    database,
    auth: { kind: 'builtin' },
    services: SERVICE_NAMES,
    simulate: { hosts: 2, delayMs: 0 },
    demo: false,
    adminPassword: ADMIN_PASSWORD,
    log: pino({ level: process.env.TEST_LOG ?? 'silent' }),
    clock: systemClock,
    // A busy test machine must not be taken for a paused one.
    takeoverMs: 60_000,
    ...overrides,
  };
  const replica = await startControlPlane(options, signal);
  onTestFinished(replica.stop);
  return replica;
}

/** The same user and token, at another address. */
export function via(origin, tenant) {
  const { usual, networkId } = tenant;
  return Object.assign(new Tenant(origin, tenant.root.headers['x-auth-token'], tenant), { usual, networkId });
}

/** The admin at each of the replicas, ready to boot. */
export async function adminsAt(replicas) {
  const admin = await Tenant.logIn(replicas.at(-1).origin, 'admin', ADMIN_PASSWORD, 'admin');
  await admin.prepareBoots();
  const unlimited = { quota_set: { instances: -1, cores: -1, ram: -1 } };
  await admin.compute.ok('PUT', `/os-quota-sets/${admin.projectId}`, unlimited);
  return replicas.map(({ origin }) => via(origin, admin));
}

export const healthOf = async ({ origin }) => (await new Client(origin).get('/healthz')).status;

export const untilHealthy = (replicas) =>
  eventually(() => Promise.all(replicas.map(healthOf))).toEqual(replicas.map(() => 200));

/** The sum of the samples of a replica's own metrics whose lines match. */
export async function metric(admin, pattern) {
  const lines = (await admin.root.ok('GET', '/metrics')).split('\n').filter((line) => pattern.test(line));
  return lines.reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
}

export const leads = async (admin) => (await metric(admin, /^berth_leading /)) === 1;

export async function expectCleanAudit({ dataDir, database }) {
  expect(await auditDatabase(dataDir, database, systemClock)).toEqual([]);
}

export async function connectTo(database) {
  const client = new pg.Client(database);
  client.on('error', () => undefined);
  await client.connect();
  onTestFinished(() => client.end());
  return client;
}

/** Passes each connection to the first of `targets()` that takes it. `watch` sees each pair of sockets. */
export async function startProxy(targets, watch = () => undefined) {
  const sockets = new Set();
  const track = (socket) => {
    sockets.add(socket);
    return socket.on('error', () => socket.destroy());
  };
  const server = net.createServer(async (client) => {
    track(client);
    for (const target of targets()) {
      const upstream = track(net.connect(target));
      if (!(await once(upstream, 'connect').catch(() => undefined))) continue;
      client.once('close', () => upstream.destroy()).pipe(upstream);
      upstream.once('close', () => client.destroy()).pipe(client);
      return watch(client, upstream);
    }
    client.destroy();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return server.address().port;
}

/** A load balancer that prefers the replicas in the order given. */
export async function startBalancer(replicas) {
  const targets = () =>
    replicas.map(({ origin }) => ({ host: '127.0.0.1', port: Number(new URL(origin).port) }));
  return `http://127.0.0.1:${await startProxy(targets)}`;
}

/** The URL of the same database, behind a proxy. */
export async function proxiedDatabase(database, watch) {
  const url = new URL(database);
  const socket = path.join(url.searchParams.get('host'), '.s.PGSQL.5432');
  return `postgres://berth@127.0.0.1:${await startProxy(() => [{ path: socket }], watch)}${url.pathname}`;
}

/** An agent on a real WebSocket, whose simulated hardware does not stop with the control plane. */
export async function startAgent(admin, server, name) {
  const { dataDir: stateDir } = await storageForTest();
  const guests = new Journal(path.join(stateDir, 'hardware.jsonl')).shelf('guests');
  const driver = new SimulatedDriver(guests, 0);
  const { join_token } = await admin.berth.ok('POST', '/join-tokens', { join_token: { host: name } });
  const stopping = new AbortController();
  rmSync(path.join(stateDir, 'agent.lock'), { force: true });
  await new Promise((onWelcome, reject) => {
    const log = pino({ level: 'silent' });
    const options = {
      server,
      joinToken: join_token.token,
      stateDir,
      openDriver: async () => driver,
      log,
      onWelcome,
    };
    const ended = runAgent(options, stopping.signal).catch(reject);
    onTestFinished(() => {
      stopping.abort();
      return ended;
    });
  });
  return { driver, guests };
}
