import { expect, test } from 'vitest';
import { findDevices } from '../../../src/agent/index.ts';
import { sysfsWith } from './hardware.js';

const GPU = '0000:3b:00.0';
const OTHER = '0000:3b:00.1';
const H100 = { vendorId: '10de', productId: '2330' };

const find = (functions, choice) =>
  findDevices({ reusable: [], oneTimeUse: [], hasCleaningCommand: false, ...choice }, sysfsWith(functions));

test('devices are found by ids and by address, and one-time use wins', () => {
  const functions = { '0000:d8:00.0': {}, [GPU]: {}, '0000:00:1f.2': { ids: '8086:2922', driver: 'ahci' } };
  expect(
    find(functions, { reusable: [H100], oneTimeUse: [{ address: GPU }], hasCleaningCommand: true }),
  ).toEqual([
    { address: GPU, ...H100, oneTimeUse: true, cleanable: true },
    { address: '0000:d8:00.0', ...H100, oneTimeUse: false, cleanable: false },
  ]);
});

test('a group may also hold its bridge, and functions that the host does not use', () => {
  const functions = {
    '0000:3a:00.0': { ids: '8086:2030', kind: '060400', driver: 'pcieport', group: '7' },
    [GPU]: { group: '7' },
    [OTHER]: { ids: '10de:10f0', group: '7' },
    '0000:3b:00.2': { ids: '10de:1ad8', driver: null, group: '7' },
  };
  expect(find(functions, { reusable: [H100] })).toMatchObject([{ address: GPU }]);
});

test.each([
  [{}, 'no PCI device with the ids 10de:2330'],
  [{ [GPU]: { driver: 'nvidia' } }, `${GPU} is bound to nvidia. Bind it to vfio-pci.`],
  [{ [GPU]: { driver: null } }, 'is bound to no driver'],
  [{ [GPU]: { group: null } }, 'is not behind an IOMMU'],
  [{ [GPU]: { groupName: 'vfio-noiommu' } }, 'is not behind an IOMMU'],
  [
    { [GPU]: { group: '7' }, [OTHER]: { group: '7' } },
    `group 7 with ${OTHER}, so the two cannot go to different`,
  ],
  [
    { [GPU]: { group: '7' }, [OTHER]: { ids: '10de:10f0', driver: 'snd_hda_intel', group: '7' } },
    `group 7 with ${OTHER}, which the host uses through snd_hda_intel`,
  ],
  [{ [GPU]: {}, [OTHER]: { parent: GPU } }, `is a virtual function of ${GPU}`],
  [{ '10000:01:00.0': {} }, 'is in a domain that QEMU cannot address'],
])('%j is refused', (functions, reason) => {
  expect(() => find(functions, { reusable: [H100] })).toThrow(reason);
});

test('a virtual function can be offered, but not for one-time use', () => {
  const functions = { [GPU]: { driver: 'nvidia' }, [OTHER]: { parent: GPU } };
  expect(find(functions, { reusable: [{ address: OTHER }] })).toHaveLength(1);
  expect(() => find(functions, { oneTimeUse: [{ address: OTHER }] })).toThrow('only a whole device');
});
