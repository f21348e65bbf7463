import { mkdirSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { lockedBytesOf, VfioGroups } from '../../../src/agent/qemu/host/vfio.ts';
import { scratchDir } from './scratch.js';
import { specOf } from './specs.js';

const GPU = '0000:3b:00.0';
const [GUEST, OTHER] = [70_001, 70_002].map((id) => ({ uid: id, gid: id }));

/** The files that the kernel shows for one device. */
function hostWith(links) {
  const root = scratchDir();
  const [device, group] = [path.join(root, 'sys/bus/pci/devices', GPU), path.join(root, 'dev/vfio/42')];
  for (const dir of [device, path.dirname(group)]) mkdirSync(dir, { recursive: true });
  for (const [name, target] of Object.entries(links)) symlinkSync(`../../${target}`, path.join(device, name));
  writeFileSync(group, '', { mode: 0o660 });
  return { vfio: new VfioGroups(root), group };
}

test.each([
  [{ driver: 'nvidia', iommu_group: 42 }, GPU, 'bound to vfio-pci'],
  [{ driver: 'vfio-pci', iommu_group: 42 }, '0000:3c:00.0', 'has no device 0000:3c:00.0'],
  [{ driver: 'vfio-pci' }, GPU, 'has no IOMMU group'],
  [{ driver: 'vfio-pci', iommu_group: 42 }, `../devices/${GPU}`, 'malformed'],
])('a device that cannot be lent is refused (%#)', async (links, address, reason) => {
  await expect(hostWith(links).vfio.grant([address], GUEST)).rejects.toThrow(reason);
});

test.runIf(process.getuid() === 0)(
  'a group belongs to one guest, for as long as it has the device',
  async () => {
    const { vfio, group } = hostWith({ driver: 'vfio-pci', iommu_group: 42 });
    await vfio.grant([GPU], GUEST);
    await expect(vfio.grant([GPU], OTHER)).rejects.toThrow(`in use by uid ${GUEST.uid}`);
    await vfio.revoke([GPU], OTHER);
    expect([statSync(group).uid, statSync(group).mode & 0o777]).toEqual([GUEST.uid, 0o600]);
    await vfio.revoke([GPU], GUEST);
    expect(statSync(group).uid).toBe(0);
  },
);

test('only a guest with devices may pin its memory', () => {
  expect(lockedBytesOf(specOf())).toBeUndefined();
  expect(lockedBytesOf(specOf({ memoryMb: 2048, devices: [GPU] }))).toBe(3 * 2 ** 30);
});
