import { expect, test } from 'vitest';
import { MACS, makeReport } from './imitation-agent.js';
import { startBench } from './support.js';

const pci = (vendor_id, product_id, kind) => ({ vendor_id, product_id, class: kind });

async function nicsOf({ rack }) {
  const { ports } = await rack.api.ok('GET', '/nodes/n1/ports/detail');
  return ports.map((port) => [port.address, port.pxe_enabled]);
}

test('an inspection fills in the properties and the NIC that booted', async () => {
  const bench = await startBench({ node: { properties: { cpus: 1, row: 'B' } } });
  const interfaces = [...MACS, MACS[1].toUpperCase(), '00:00:00:00:00:00', '80:00:02:08:fe:80:00', null];
  const gpu = pci('10de', '20b5', '030200');
  const others = [pci('1a03', '2000', '030000'), pci('10de', '1aef', '040300')];
  const report = makeReport(
    { interfaces: interfaces.map((mac_address) => ({ mac_address })) },
    { pci_devices: [gpu, gpu, ...others] },
  );

  expect((await bench.carryOut('inspect', {}, report)).properties).toEqual({
    row: 'B',
    capabilities: 'boot_mode:bios',
    cpus: 48,
    cpu_arch: 'x86_64',
    memory_mb: 262144,
    local_gb: 479,
    gpu_count: 2,
    gpu_pci_id: '10de:20b5',
  });
  expect(await nicsOf(bench)).toEqual([[MACS[0], true]]);
});

test("machines whose BMCs' USB NICs share a MAC are each inspected", async () => {
  const bench = await startBench();
  await bench.enrol('n2', {}, [MACS[1]]);
  for (const [index, name] of ['n1', 'n2'].entries()) {
    const interfaces = [MACS[index], '02:00:00:00:05:9f'].map((mac_address) => ({ mac_address }));
    await bench.begin('inspect', {}, name);
    await bench.agent.register(
      makeReport({ interfaces, boot: { current_boot_mode: 'uefi', pxe_interface: MACS[index] } }),
    );
    expect(await bench.rack.settled(name)).toMatchObject({
      provision_state: 'manageable',
      properties: { capabilities: 'boot_mode:uefi' },
    });
  }
});

test('a report that is malformed, or has an error, changes nothing', async () => {
  const bench = await startBench();
  await bench.begin('inspect');
  const malformed = [
    { cpu: { count: -1, architecture: 'x86_64' } },
    { cpu: { count: 1, architecture: '<b>' } },
    { disks: 'many' },
  ];
  for (const inventory of malformed)
    expect((await bench.agent.report(makeReport(inventory))).status).toBe(400);
  await bench.agent.register(null);
  expect((await bench.rack.settled('n1')).last_error).toMatch(/no report of the hardware/);

  const node = await bench.carryOut('inspect', {}, makeReport({}, { error: 'collector\n\u001b[2J failed' }));
  expect(node.last_error).toMatch(/The ramdisk says: collector \[2J failed.$/);
  expect(node.properties).toEqual({});
});

test("a node with no known NIC is told by its BMC's address, and never guessed", async () => {
  const bench = await startBench({ macs: [] });
  const { agent, rack } = bench;
  const own = { bmc_address: '127.0.0.1' };
  await bench.begin('inspect');
  expect((await bench.boot.get(`/ipxe?mac=${MACS[0]}`)).body).toContain('kernel ');
  expect((await agent.lookUp(`node_uuid=${bench.nodeId}`)).status).toBe(404);
  for (const bmc_address of [null, '0.0.0.0', '192.0.2.77']) {
    expect((await agent.report(makeReport({ bmc_address }))).status).toBe(404);
  }

  await bench.enrol('twin', {}, []);
  await bench.begin('inspect', {}, 'twin');
  expect((await agent.report(makeReport(own))).status).toBe(404);
  await rack.provision('twin', 'abort');

  await agent.register(makeReport(own));
  expect(await rack.settled('n1')).toMatchObject({ provision_state: 'manageable', properties: { cpus: 48 } });
  expect(await nicsOf(bench)).toEqual([[MACS[0], true]]);
});
