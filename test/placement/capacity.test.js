import { expect, test } from 'vitest';
import { startCloud } from '../support/cloud.js';

test('one request gives the totals, the trees and those over capacity', async () => {
  const { admin } = await startCloud({ hosts: 3 });
  const read = (query = '') => admin.berth.ok('GET', `/placement/capacity?${query}`);
  const names = async (query) => (await read(query)).trees.map(({ name }) => name);
  const setInventory = async ({ uuid }, resourceClass, fields) => {
    const url = `/resource_providers/${uuid}/inventories`;
    const { inventories, ...generation } = await admin.placement.ok('GET', url);
    const changed = { ...inventories, [resourceClass]: { ...inventories[resourceClass], ...fields } };
    await admin.placement.ok('PUT', url, { ...generation, inventories: changed });
  };
  const [h1, h2, h3] = (await read()).trees;
  await admin.boot({ host: 'h2', flavorRef: await admin.makeFlavor({ vcpus: 8 }) });
  await setInventory(h1, 'VCPU', { allocation_ratio: 2 });
  await setInventory(h2, 'VCPU', { reserved: 60 });
  const child = { name: 'nic', parent_provider_uuid: h3.uuid };
  const placement = admin.placement.with({ 'openstack-api-version': 'placement 1.39' });
  await setInventory(await placement.ok('POST', '/resource_providers', child), 'SRIOV_NET_VF', { total: 4 });

  expect(await read('offset=1')).toMatchObject({
    totals: { VCPU: { capacity: 128 + 4 + 64, used: 8 } },
    trees_over_capacity: 1,
    count: 3,
    trees: [
      { name: 'h2', over_capacity: true, resources: { VCPU: { capacity: 4, used: 8 } } },
      { name: 'h3', children: [{ name: 'nic', resources: { SRIOV_NET_VF: { capacity: 4, used: 0 } } }] },
    ],
  });
  expect(await names('over_capacity=true')).toEqual(['h2']);
  expect(await names('over_capacity=false&limit=1')).toEqual(['h1']);
  expect(await names('resource_class=SRIOV_NET_VF')).toEqual(['h3']);
  expect(await names('name=H3')).toEqual(['h3']);
  expect(await names('limit=0')).toEqual([]);
  expect((await (await admin.addTenant('alice')).berth.get('/placement/capacity')).status).toBe(403);
});
