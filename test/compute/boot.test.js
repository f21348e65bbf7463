import { expect, test } from 'vitest';
import { startCloud } from '../support/cloud.js';

const stateOf = (server) => [server.status, server['OS-EXT-STS:power_state']];

test('a server boots with one active port, stops, starts and leaves nothing behind', async () => {
  const { admin } = await startCloud({ hosts: 1 });
  const server = await admin.boot();
  expect(stateOf(server)).toEqual(['ACTIVE', 1]);
  expect(await admin.usage()).toEqual({ h1: 1 });
  const [port, ...others] = await admin.ports();
  expect(others).toEqual([]);
  expect(port).toMatchObject({ device_id: server.id, status: 'ACTIVE', 'binding:host_id': 'h1' });
  expect(server.addresses.lab[0].addr).toBe(port.fixed_ips[0].ip_address);

  await admin.act(server.id, { 'os-stop': null });
  expect(stateOf(await admin.settled(server.id))).toEqual(['SHUTOFF', 4]);
  expect(await admin.ports()).toMatchObject([{ status: 'DOWN' }]);
  expect(await admin.guestsOn('h1')).toMatchObject([{ state: 'off' }]);

  await admin.act(server.id, { 'os-start': null });
  expect(stateOf(await admin.settled(server.id))).toEqual(['ACTIVE', 1]);
  expect(await admin.ports()).toMatchObject([{ status: 'ACTIVE' }]);

  await admin.destroy(server.id);
  await admin.expectNothingLeft();
});
