import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { startCloud } from '../../support/cloud.js';
import { freshStorage } from '../../support/storage.js';
import { MemorySwitch } from './memory-switch.js';
import { eventually, TrunkedCloud } from './support.js';

describe('with one plan', () => {
  const tor = new MemorySwitch({ p1: [7], p2: [] });
  let cloud;
  let storage;
  let lastVlan = 100;
  const nextVlan = async () => {
    const vlan = ++lastVlan;
    return [vlan, await cloud.network(vlan)];
  };

  beforeAll(async () => {
    storage = await freshStorage();
    cloud = new TrunkedCloud(storage);
    await cloud.start(tor.plan({ kvm1: 'p1', kvm2: 'p2' }));
    await cloud.settle();
  });
  afterEach(async () => {
    for (const port of (await cloud.api.ok('GET', '/ports')).ports) await cloud.remove(port);
    await cloud.settle();
    expect([tor.vlans('p1'), tor.vlans('p2'), tor.overlaps]).toEqual([[7], [], 0]);
  });
  afterAll(async () => {
    await cloud.stop();
    storage.remove();
  });

  test("a VLAN comes with a host's first port, and goes after its last", async () => {
    const [vlan, network] = await nextVlan();
    const first = await cloud.bind(network, 'kvm1');
    await cloud.settle();
    expect([tor.vlans('p1'), tor.vlans('p2')]).toEqual([[7, vlan], []]);
    expect(await cloud.trunk('p1')).toEqual({
      switch: 'tor',
      port: 'p1',
      host: 'kvm1',
      physical_network: 'physnet1',
      standing: 'planned',
      wanted_vlans: [vlan],
      confirmed_vlans: [vlan],
      owned_vlans: [vlan],
      last_error: null,
    });

    const { calls } = tor;
    const second = await cloud.bind(network, 'kvm1');
    await cloud.remove(first);
    cloud.app.clock.advance(3_600_000);
    await cloud.settle();
    expect(tor.calls).toBe(calls);

    await cloud.move(second, 'kvm2');
    await cloud.settle();
    expect([tor.vlans('p1'), tor.vlans('p2')]).toEqual([[7], [vlan]]);
  });

  test('a flat network, and a host that the plan leaves out, call no switch', async () => {
    const { calls } = tor;
    await cloud.bind(await cloud.network(), 'kvm1');
    await cloud.bind((await nextVlan())[1], 'kvm3');
    await cloud.settle();
    expect(tor.calls).toBe(calls);
  });

  test("the operator's VLAN is used, and stays", async () => {
    const port = await cloud.bind(await cloud.network(7), 'kvm1');
    await cloud.settle();
    expect(await cloud.trunk('p1')).toMatchObject({ confirmed_vlans: [7], owned_vlans: [] });
    await cloud.remove(port);
    await cloud.settle();
    expect(tor.vlans('p1')).toEqual([7]);
  });

  test('one operation keeps trying an unreachable switch, and pushes only what is still wanted', async () => {
    const [[kept, keptNetwork], [, droppedNetwork]] = [await nextVlan(), await nextVlan()];
    tor.isReachable = false;
    await cloud.bind(keptNetwork, 'kvm1');
    await cloud.remove(await cloud.bind(droppedNetwork, 'kvm1'));
    await cloud.errorOn('p1').toBe('No route to host');
    await eventually(async () => (await cloud.unfinished()).map((row) => row.attempts > 2)).toEqual([true]);
    expect(await cloud.trunk('p1')).toMatchObject({ wanted_vlans: [kept], confirmed_vlans: [] });

    tor.isReachable = true;
    await cloud.settle();
    expect(tor.vlans('p1')).toEqual([7, kept]);
    expect(await cloud.trunk('p1')).toMatchObject({ confirmed_vlans: [kept], last_error: null });
  });

  test('a host is told why its port has no VLAN, and when it has', async () => {
    const obstacleOf = (host, port) =>
      eventually(() => cloud.agents[host].state.ports.get(port.id)?.obstacle);
    const [vlan, network] = await nextVlan();
    const absence = `VLAN ${vlan} is not on port p1 of switch tor`;
    const pause = tor.pauseAfterChange();
    const port = await cloud.bind(network, 'kvm1');
    await pause.reached;
    await obstacleOf('kvm1', port).toBe(`${absence} yet`);
    await obstacleOf('kvm3', await cloud.bind(network, 'kvm3')).toBe(null);

    tor.isReachable = false;
    pause.resume();
    await obstacleOf('kvm1', port).toBe(`${absence}: No route to host`);
    tor.isReachable = true;
    await obstacleOf('kvm1', port).toBe(null);
  });

  test('a refused VLAN holds up no other, on its port or the next', async () => {
    const [[bad, badNetwork], [good, goodNetwork]] = [await nextVlan(), await nextVlan()];
    tor.refused.add(bad);
    tor.isReachable = false;
    await cloud.bind(badNetwork, 'kvm1');
    for (const host of ['kvm1', 'kvm2']) await cloud.bind(goodNetwork, host);
    tor.isReachable = true;
    await eventually(() => cloud.trunks()).toMatchObject([
      { confirmed_vlans: [good], last_error: `% VLAN ${bad} is reserved` },
      { confirmed_vlans: [good], last_error: null },
    ]);
  });

  test('a command that the switch ignores is not taken for done', async () => {
    const [vlan, network] = await nextVlan();
    tor.ignored.add(vlan);
    await cloud.bind(network, 'kvm2');
    await cloud.errorOn('p2').toBe(`VLAN ${vlan} is not on p2 after the commands to add it`);
    expect((await cloud.trunk('p2')).confirmed_vlans).toEqual([]);
  });

  test('a VLAN that is wanted again during its removal comes back', async () => {
    const [vlan, network] = await nextVlan();
    const port = await cloud.bind(network, 'kvm2');
    await cloud.settle();
    const pause = tor.pauseAfterChange();
    await cloud.remove(port);
    await pause.reached;
    await cloud.bind(network, 'kvm2');
    expect(await cloud.trunk('p2')).toMatchObject({ wanted_vlans: [vlan], confirmed_vlans: [] });
    pause.resume();
    await cloud.settle();
    expect(tor.vlans('p2')).toEqual([vlan]);
  });

  test('many binds, moves and deletions at once end with the right lists', async () => {
    const networks = [];
    for (let count = 0; count < 12; count++) networks.push(await nextVlan());
    const churn = async ([, network], index) => {
      const port = await cloud.bind(network, 'kvm1');
      for (const host of ['kvm2', null, 'kvm1']) await cloud.move(port, host);
      if (index % 3 === 1) await cloud.move(port, 'kvm2');
      if (index % 3 === 2) await cloud.remove(port);
    };
    await Promise.all(networks.map(churn));
    await cloud.settle();
    const every = (rest) => networks.filter((_, index) => index % 3 === rest).map(([vlan]) => vlan);
    expect([tor.vlans('p1'), tor.vlans('p2')]).toEqual([[7, ...every(0)], every(1)]);
  });

  test('only an admin reads the trunks', async () => {
    expect((await cloud.app.as('blue').get('/berth/v1/switch-ports')).status).toBe(403);
  });
});

describe('across restarts', () => {
  test('a push that was cut off is finished, and a switch that lost its VLANs gets them back', async () => {
    const tor = new MemorySwitch({ p1: [] });
    const plan = tor.plan({ kvm1: 'p1' });
    const cloud = await TrunkedCloud.forTest(plan);
    const pause = tor.pauseAfterChange();
    const port = await cloud.bind(await cloud.network(100), 'kvm1');
    await pause.reached;
    await cloud.restart(plan);
    await cloud.settle();
    expect(await cloud.trunk('p1')).toMatchObject({ confirmed_vlans: [100], owned_vlans: [100] });

    tor.list('p1').clear();
    await cloud.restart(plan);
    await cloud.settle();
    expect(tor.vlans('p1')).toEqual([100]);

    tor.isReachable = false;
    await cloud.remove(port);
    await cloud.restart(plan);
    tor.isReachable = true;
    await cloud.settle();
    expect(tor.vlans('p1')).toEqual([]);
  });

  test('the trunks follow a plan that comes, changes and goes', async () => {
    const tor = new MemorySwitch({ p1: [7], p2: [], open: 'all' });
    tor.alias('port2', 'p2');
    const cloud = await TrunkedCloud.forTest(undefined);
    const restartWith = async (plan) => {
      await cloud.restart(plan);
      await cloud.settle();
    };
    const network = await cloud.network(100);
    for (const host of ['kvm1', 'kvm2', 'kvm3']) await cloud.bind(network, host);
    expect([await cloud.trunks(), await cloud.unfinished()]).toEqual([[], []]);

    await cloud.restart(tor.plan({ kvm1: 'p1', kvm2: 'open', kvm3: 'typo' }));
    await eventually(() => cloud.trunks()).toMatchObject([
      { confirmed_vlans: [100], owned_vlans: [100] },
      { confirmed_vlans: [100], owned_vlans: [] },
      { confirmed_vlans: [], last_error: 'the switch has no port typo' },
    ]);

    for (const port of ['p2', 'port2']) {
      await restartWith(tor.plan({ kvm1: port }));
      expect([tor.vlans('p1'), tor.vlans('p2')]).toEqual([[7], [100]]);
      expect(await cloud.trunks()).toMatchObject([{ port, owned_vlans: [100] }]);
    }

    await restartWith(undefined);
    expect(tor.vlans('p2')).toEqual([100]);
    expect(await cloud.trunks()).toMatchObject([{ standing: 'unlisted', owned_vlans: [100] }]);
  });
});

test('a server and its port become ACTIVE only once the switch has their VLAN', async () => {
  const tor = new MemorySwitch({ p1: [7] });
  tor.isReachable = false;
  const { admin } = await startCloud({ hosts: 1, network: { switches: tor.plan({ h1: 'p1' }) } });
  const uuid = await admin.makeNetwork({
    'provider:network_type': 'vlan',
    'provider:physical_network': 'physnet1',
    'provider:segmentation_id': 100,
  });
  const id = await admin.create({ networks: [{ uuid }] });
  const statuses = async () => [(await admin.show(id)).status, (await admin.ports())[0].status];
  const { calls } = tor;
  await eventually(() => tor.calls).toBeGreaterThan(calls + 1);
  expect(await statuses()).toEqual(['BUILD', 'DOWN']);

  tor.isReachable = true;
  await eventually(statuses).toEqual(['ACTIVE', 'ACTIVE']);
  expect(tor.vlans('p1')).toEqual([7, 100]);
  await admin.destroy(id);
  await eventually(() => tor.vlans('p1')).toEqual([7]);
});
