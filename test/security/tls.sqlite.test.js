import { createHash } from 'node:crypto';
import { appendFileSync } from 'node:fs';
import https from 'node:https';
import path from 'node:path';
import { pino } from 'pino';
import { expect, onTestFinished, test } from 'vitest';
import { readAuthorities } from '../../src/cli/client/pem.ts';
import { trustedBy } from '../../src/cli/commands/agent.ts';
import { machine, tokenFor } from '../fleet/machine.js';
import { writeCertificate } from '../support/certificates.js';
import { eventually, startCloud } from '../support/cloud.js';
import { runBerth } from '../support/command.js';
import { storageForTest } from '../support/storage.js';

const UNTRUSTED = /certificate is not trusted \(self.signed certificate.*--ca-file/;

async function startSecureCloud() {
  const { dataDir: dir } = await storageForTest();
  const [own, other] = [writeCertificate(dir), writeCertificate(dir, 'other')];
  // For the test's own client. Berth's do not use this agent.
  https.globalAgent.options.ca = own.cert;
  onTestFinished(() => delete https.globalAgent.options.ca);
  return { ...(await startCloud({ hosts: 0, certificate: { cert: own.cert, key: own.key } })), own, other };
}

test('an agent joins, fetches images and opens pipes over TLS, and only with the right authority', async () => {
  const { admin, origin, own, other } = await startSecureCloud();
  const token = await tokenFor(admin, 'rack-1');
  for (const authorities of [undefined, other.cert]) {
    await expect((await machine(origin, { authorities })).start(token)).rejects.toThrow(/not trusted/);
  }

  const host = await machine(origin, { authorities: own.cert });
  await host.start(token);
  const { id, status } = await admin.boot();
  expect([status, host.downloads[0].length]).toEqual(['ACTIVE', 4096]);
  host.disk = Buffer.alloc(2048);
  const { image_id: imageId } = (await admin.act(id, { createImage: { name: 'copy' } })).body;
  await admin.settled(id);
  const image = await admin.image.ok('GET', `/images/${imageId}`);
  expect(image.os_hash_value).toBe(createHash('sha512').update(host.disk).digest('hex'));

  await host.stop();
  const lines = [];
  const log = pino({}, { write: (line) => lines.push(line) });
  const distrustful = await machine(origin, { stateDir: host.stateDir, log });
  distrustful.start().catch(() => undefined);
  await eventually(() => lines.join('')).toMatch(UNTRUSTED);
});

test('a command trusts --ca-file or the cacert of its cloud, and nothing else', async () => {
  const { dataDir, own } = await startSecureCloud();
  const run = (...flags) => runBerth(['join-token', 'rack-1', '--data-dir', dataDir, ...flags]);
  const [plain, trusting] = await Promise.all([run(), run('--ca-file', own.certFile)]);
  expect(plain).toMatchObject({ status: 1, stderr: expect.stringMatching(UNTRUSTED) });
  expect(trusting).toMatchObject({ status: 0, stdout: expect.stringMatching(/^[0-9a-f]{64}\n$/) });
  expect(() => readAuthorities(own.keyFile)).toThrow('holds no certificate');

  appendFileSync(path.join(dataDir, 'clouds.yaml'), `    cacert: ${own.certFile}\n`);
  expect((await run()).status).toBe(0);
  expect(() => trustedBy({ server: 'http://berth', 'ca-file': own.cert })).toThrow('needs an https://');
});
