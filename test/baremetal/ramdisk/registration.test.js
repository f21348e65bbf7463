import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { MACS } from './imitation-agent.js';
import { KERNEL, PROVISIONING_URL, RAMDISK, startBench } from './support.js';

const TO_DISK = /^#!ipxe\necho .*\nexit 1\n$/;

test('only a node that is expected boots the ramdisk', async () => {
  const bench = await startBench({ settings: { kernelParameters: 'nomodeset' } });
  const { boot } = bench;
  const scriptOf = async (mac) => (await boot.get(`/ipxe?mac=${mac}`)).body;
  expect((await boot.get('/ipxe')).body).toContain(`${PROVISIONING_URL}/berth/v1/boot/ipxe?mac=`);
  expect(await scriptOf(MACS[0])).toMatch(TO_DISK);

  await bench.rack.edit('n1', { 'driver_info/kernel_append_params': '%default% console=ttyS1,115200n8' });
  await bench.begin('provide');
  const script = await scriptOf(MACS[0]);
  expect(script).toContain(`/boot/kernel nomodeset console=ttyS1,115200n8 initrd=ramdisk BOOTIF=${MACS[0]} `);
  expect(script).toContain(` ipa-api-url=${PROVISIONING_URL}/baremetal `);
  expect(await scriptOf(MACS[1])).toMatch(TO_DISK);
  expect((await boot.get(`/ipxe?mac=${MACS[0]}%0Ashell`)).status).toBe(400);
  expect((await boot.get('/kernel')).bytes).toEqual(readFileSync(KERNEL));
  expect((await boot.get('/ramdisk')).bytes).toEqual(readFileSync(RAMDISK));

  await bench.agent.register();
  await bench.rack.settled('n1');
  expect(await scriptOf(MACS[0])).toMatch(TO_DISK);
});

test('the token is given once, is needed for a heartbeat, and ends with its job', async () => {
  const bench = await startBench();
  const { agent, rack, cloud } = bench;
  expect((await agent.lookUp()).status).toBe(404);
  await bench.begin('provide');
  expect((await agent.lookUp(`addresses=${MACS[1]}`)).status).toBe(404);
  await agent.report();
  const answers = await Promise.all([1, 2, 3, 4].map(() => agent.lookUp()));
  const [token, ...others] = answers
    .map(({ body }) => body.config.agent_token)
    .sort()
    .reverse();
  expect(token).toMatch(/^[0-9a-f]{64}$/);
  expect(others).toEqual(['******', '******', '******']);
  Object.assign(agent, { token, node: answers[0].body.node });
  expect((await agent.report()).status).toBe(404);

  const databaseFiles = readdirSync(cloud.dataDir).filter((name) => name.startsWith('berth.db'));
  expect(
    databaseFiles.filter((name) => readFileSync(path.join(cloud.dataDir, name)).includes(token)),
  ).toEqual([]);
  for (const agent_token of [undefined, '', '******', '0'.repeat(64)]) {
    expect((await agent.heartbeat({ agent_token })).status).toBe(403);
  }
  expect(agent.commands).toEqual([]);
  expect((await agent.heartbeat()).status).toBe(202);
  expect((await rack.settled('n1')).provision_state).toBe('available');
  expect((await agent.heartbeat()).status).toBe(404);

  await rack.provision('n1', 'manage');
  await bench.begin('inspect');
  expect((await agent.heartbeat()).status).toBe(404);
  await agent.takeToken();
  expect((await agent.heartbeat({ agent_token: token })).status).toBe(403);

  agent.forget();
  await agent.heartbeat();
  expect((await rack.settled('n1')).last_error).toMatch(/booting the ramdisk. The ramdisk has restarted/);
});

test("nobody is answered for a node but from that node's address on the provisioning network", async () => {
  const bench = await startBench();
  const { agent, boot } = bench;
  await bench.enrol('neighbour', {}, ['52:54:00:bb:00:01']);
  await bench.begin('provide', {}, 'neighbour');
  const neighbours = bench.address;
  await bench.begin('provide');
  const own = bench.address;

  for (bench.address of [neighbours, '203.0.113.250']) {
    expect((await boot.get(`/ipxe?mac=${MACS[0]}`)).body).toMatch(TO_DISK);
    expect((await agent.report()).status).toBe(404);
    expect((await agent.lookUp(`addresses=${MACS}&node_uuid=${bench.nodeId}`)).status).toBe(404);
  }
  expect((await boot.get('/ramdisk')).status).toBe(404);

  bench.address = own;
  await agent.takeToken();
  bench.address = neighbours;
  expect((await agent.heartbeat()).status).toBe(404);
  bench.address = own;
  expect((await agent.heartbeat()).status).toBe(202);
});

test('a callback URL can name nothing but the caller itself', async () => {
  const bench = await startBench();
  const { agent, cloud } = bench;
  await bench.begin('provide');
  await agent.takeToken();
  const { port } = new URL(agent.url);
  const refused = [
    `http://localhost:${port}`,
    `http://127.0.0.2:${port}`,
    `http://user@127.0.0.1:${port}`,
    `https://127.0.0.1:${port}`,
    `${agent.url}/elsewhere`,
    `${agent.url}?query`,
    'nonsense',
  ];
  for (const callback_url of refused) expect((await agent.heartbeat({ callback_url })).status).toBe(400);

  cloud.clock.advance(30 * 60_000);
  expect((await bench.rack.settled('n1')).last_error).toMatch(/timed out .* no heartbeat/);
  expect(agent.commands).toEqual([]);
});
