import { expect, test } from 'vitest';
import { machine, tokenFor } from '../fleet/machine.js';
import { adminsAt, startReplica } from '../replicas/support.js';
import { connect } from '../support/console.js';
import { storageForTest } from '../support/storage.js';

test('through a follower, a revoked agent is cut off too, and the change is logged once', async () => {
  const storage = await storageForTest();
  const settings = { simulate: { hosts: 0, delayMs: 0 } };
  await startReplica(storage, settings);
  const follower = await startReplica(storage, settings);
  const [admin] = await adminsAt([follower]);
  const host = await machine(follower.origin);
  await host.start(await tokenFor(admin, 'rack-1'));
  const { id } = await admin.boot();
  const serial = { remote_console: { protocol: 'serial', type: 'serial' } };
  const { remote_console: grant } = await admin.compute.ok('POST', `/servers/${id}/remote-consoles`, serial);
  const piped = await connect(grant.url);

  const reply = await admin.berth.delete('/hosts/rack-1/credential');
  await piped.closed;
  expect((await host.ended).message).toContain('refused this host');
  expect((await admin.berth.ok('GET', '/changes?method=DELETE')).changes).toMatchObject([
    { request_id: reply.headers.get('x-openstack-request-id'), user_id: admin.userId, address: '127.0.0.1' },
  ]);
});
