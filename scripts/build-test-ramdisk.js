// Builds the small ramdisk of the tests from Debian's packages. It speaks ironic-python-agent's protocol, and has
// drivers only for QEMU's virtio devices. It needs no root.
import { fileURLToPath } from 'node:url';
import { buildRamdisk } from './image-building.js';
import { buildInitramfs, unpackKernel } from './initramfs.js';

const SYSTEM = {
  files: fileURLToPath(new URL('test-ramdisk', import.meta.url)),
  modules: ['virtio_pci', 'virtio_net', 'virtio_blk', 'virtio_rng', 'efivarfs'],
  programs: ['/bin/busybox', '/usr/bin/jq', '/usr/bin/qemu-img', '/usr/sbin/sfdisk', '/bin/efibootmgr'],
};

buildRamdisk('busybox-static cpio efibootmgr fdisk jq kmod qemu-utils', (work) => {
  const kernel = unpackKernel(work);
  return { kernel: kernel.file, ramdisk: buildInitramfs(work, kernel, SYSTEM) };
});
