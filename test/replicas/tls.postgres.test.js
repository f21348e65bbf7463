import { expect, test } from 'vitest';
import { getOverTls, writeCertificate } from '../support/certificates.js';
import { eventually } from '../support/cloud.js';
import { storageForTest } from '../support/storage.js';
import { startReplica } from './support.js';

test("a follower relays over TLS to the lead's own certificate, through a renewal, and to no other", async () => {
  const storage = await storageForTest();
  const [first, own, renewed] = ['first', 'own', 'renewed'].map((name) =>
    writeCertificate(storage.dataDir, name),
  );
  const pemOf = ({ cert, key }) => ({ cert, key });
  const lead = await startReplica(storage, { certificate: pemOf(first) });
  const follower = await startReplica(storage, { certificate: pemOf(own) });
  const { body } = await getOverTls(`${follower.origin}/compute`, own.cert);
  expect(body.versions[0].links[0].href).toBe(`${follower.origin}/compute/v2/`);

  await lead.renew(pemOf(renewed));
  const later = await startReplica(storage, { certificate: pemOf(own) });
  expect((await getOverTls(`${later.origin}/compute`, own.cert)).status).toBe(200);

  const elsewhere = await storageForTest();
  const advertise = { host: '127.0.0.1', port: Number(new URL(lead.origin).port) };
  await startReplica(elsewhere, { certificate: pemOf(first), advertise });
  const misled = await startReplica(elsewhere, { certificate: pemOf(own) });
  const health = async () => (await getOverTls(`${misled.origin}/healthz`, own.cert)).body.error?.message;
  await eventually(health).toContain("its certificate is not the lead's");
});
