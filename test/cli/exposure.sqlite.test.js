import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import http from 'node:http';
import net, { BlockList } from 'node:net';
import path from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { peerBehind } from '../../src/platform/http/peer.ts';
import { getOverTls, writeCertificate } from '../support/certificates.js';
import { Client } from '../support/client.js';
import { ADMIN_PASSWORD, eventually, startCloud, Tenant } from '../support/cloud.js';
import { serve } from '../support/command.js';
import { callBerth } from '../support/in-process.js';
import { storageForTest } from '../support/storage.js';

async function freePort() {
  const server = net.createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

/** An upload that has begun, and ends when the test says. */
async function beginUpload(admin) {
  const { id } = await admin.image.ok('POST', '/images', { disk_format: 'raw', container_format: 'bare' });
  const headers = { ...admin.root.headers, 'content-type': 'application/octet-stream' };
  const request = http.request(`${admin.image.baseUrl}/images/${id}/file`, {
    method: 'PUT',
    headers,
    agent: false,
  });
  onTestFinished(() => request.on('error', () => undefined).destroy());
  request.write(new Uint8Array(4096));
  return { id, finish: async () => (await once(request.end(), 'response'))[0].statusCode };
}

test('TLS is served, SIGHUP renews it, and a port without it serves only the ramdisk', async () => {
  const storage = await storageForTest();
  const first = writeCertificate(storage.dataDir);
  const plain = `127.0.0.1:${await freePort()}`;
  const server = await serve(storage, [...first.flags, '--provisioning-listen', plain]);
  const { origin } = server;
  expect(origin).toMatch(/^https:/);
  expect(readFileSync(path.join(storage.dataDir, 'openrc'), 'utf8')).toContain(`${origin}/identity/v3`);
  const offeringHttp2 = { connection: 'upgrade', upgrade: 'h2c' };
  const { body } = await getOverTls(`${origin}/identity/v3`, first.cert, offeringHttp2);
  expect(body.version.links[0].href).toBe(`${origin}/identity/v3/`);
  await expect(new Client(origin.replace('https', 'http')).get('/healthz')).rejects.toThrow();

  const ramdisk = new Client(`http://${plain}`);
  expect((await ramdisk.get('/berth/v1/boot/ipxe')).body).toContain('#!ipxe');
  expect((await ramdisk.get('/baremetal/')).status).toBe(200);
  for (const other of ['/identity/v3', '/baremetal/v1/nodes', '/metrics', '/berth/v1/boot/../operations']) {
    expect((await ramdisk.get(other)).status).toBe(404);
  }

  writeFileSync(first.keyFile, 'half written');
  void server.kill('SIGHUP');
  await eventually(() => server.output.stderr).toContain('Cannot renew the certificate');
  expect((await getOverTls(`${origin}/healthz`, first.cert)).status).toBe(200);
  const second = writeCertificate(storage.dataDir);
  void server.kill('SIGHUP');
  await eventually(() => server.output.stderr).toContain('Read the certificate again');
  expect((await getOverTls(`${origin}/healthz`, second.cert)).status).toBe(200);
});

test('SIGTERM refuses new requests, lets those under way finish, and exits with 0', async () => {
  const server = await serve(await storageForTest());
  const admin = await Tenant.logIn(server.origin, 'admin', ADMIN_PASSWORD, 'admin');
  const { id, finish } = await beginUpload(admin);
  await eventually(async () => (await admin.image.ok('GET', `/images/${id}`)).status).toBe('saving');
  const ended = server.kill('SIGTERM');
  await eventually(async () => (await admin.root.get('/healthz')).status).toBe(503);
  expect((await admin.compute.get('/servers')).body.serviceUnavailable.message).toBe('Berth is stopping.');
  expect(await finish()).toBe(204);
  expect((await ended).status).toBe(0);
});

test('the public URL stands in the catalog, in links and in the login files', async () => {
  const publicUrl = 'https://cloud.example:8443';
  const { admin, dataDir } = await startCloud({ publicUrl });
  const { catalog } = await admin.identity.ok('GET', '/auth/catalog');
  const urls = catalog.flatMap(({ endpoints }) => endpoints.map(({ url }) => new URL(url).origin));
  expect(new Set(urls)).toEqual(new Set([publicUrl]));
  expect((await admin.request()).headers.get('location')).toContain(`${publicUrl}/compute/`);
  expect(readFileSync(path.join(dataDir, 'clouds.yaml'), 'utf8')).toContain(`${publicUrl}/identity/v3`);
});

test('past the limit on requests, the next gets 503 with Retry-After, and health still answers', async () => {
  const { admin } = await startCloud({ maxRequests: 2 });
  const uploads = [await beginUpload(admin), await beginUpload(admin)];
  await eventually(async () => (await admin.network.get('/ports')).status).toBe(503);
  const { headers, body } = await admin.network.get('/ports');
  expect(headers.get('retry-after')).toBe('1');
  expect(body.NeutronError.message).toBe('Berth already has 2 requests to answer.');
  expect((await admin.root.get('/healthz')).status).toBe(200);
  for (const { finish } of uploads) expect(await finish()).toBe(204);
  expect((await admin.network.get('/ports')).status).toBe(200);
});

test('pipelined requests whose client hangs up no longer count against the limit', async () => {
  const { admin, origin } = await startCloud({ maxRequests: 3 });
  const login = JSON.stringify({ auth: {} });
  const head = `POST /identity/v3/auth/tokens HTTP/1.1\r\nhost: a\r\ncontent-type: application/json\r\n`;
  const request = `${head}content-length: ${login.length}\r\n\r\n${login}`;
  for (let round = 0; round < 6; round++) {
    const socket = net.connect(new URL(origin).port, '127.0.0.1');
    await once(socket, 'connect');
    socket.write(request.repeat(3), () => socket.resetAndDestroy());
    await once(socket, 'close');
    await eventually(async () => (await admin.network.get('/ports')).status).toBe(200);
  }
});

test.each([
  ['a stranger is not believed', '192.0.2.9', '198.51.100.1', '192.0.2.9', 'http'],
  ['a proxy is', '::ffff:10.0.0.1', '198.51.100.1', '198.51.100.1', 'https'],
  ['so is a chain of them', '10.0.0.1', '198.51.100.1, 10.0.0.2', '198.51.100.1', 'https'],
  ["but not their client's own claim", '10.0.0.1', '10.0.0.3, 198.51.100.1', '198.51.100.1', 'https'],
  ['nor what is no address', '10.0.0.1', 'unknown', '10.0.0.1', 'https'],
])('%s', (_name, remoteAddress, forwarded, address, scheme) => {
  const trustedProxies = new BlockList();
  trustedProxies.addSubnet('10.0.0.0', 8);
  const headers = { host: 'berth.example', 'x-forwarded-for': forwarded, 'x-forwarded-proto': 'https' };
  expect(peerBehind({ headers, socket: { remoteAddress } }, { trustedProxies })).toEqual({
    address,
    origin: `${scheme}://berth.example`,
  });
});

describe('a wrong setting ends the start with its cause', () => {
  test.each([
    [['--tls-cert', 'server.crt'], '--tls-cert and --tls-key go together'],
    [['--tls-cert', 'server.crt', '--tls-key', 'other.key'], 'the key is not that of the first certificate'],
    [['--tls-cert', 'server.key', '--tls-key', 'server.crt'], 'the first is no PEM certificate'],
    [['--tls-cert', 'missing.crt', '--tls-key', 'server.key'], 'no such file'],
    [['--public-url', 'https://example.org/berth'], 'it has a path'],
    [['--trusted-proxies', '10.0.0.0/33'], "'10.0.0.0/33' is not an IP address or a CIDR"],
    [['--max-requests', '0'], "'0' is not a whole number from 1"],
    [['--advertise', '127.0.0.1:1'], 'need --database'],
  ])('%j', async (flags, cause) => {
    const { dataDir } = await storageForTest();
    for (const name of ['server', 'other']) writeCertificate(dataDir, name);
    const { status, stderr } = await callBerth(['serve', '--listen', '127.0.0.1:0', ...flags], {}, dataDir);
    expect({ status, stderr }).toEqual({ status: 1, stderr: expect.stringContaining(cause) });
  });
});
