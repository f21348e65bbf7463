// Builds a tiny Linux guest, as a qcow2 for BIOS and UEFI, from Debian's packages. It needs no root and no mount.
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { buildImage, installSyslinux, partition, run } from './image-building.js';
import { buildInitramfs, unpackKernel } from './initramfs.js';

const GUEST_FILES = fileURLToPath(new URL('guest', import.meta.url));
const SYSTEM = {
  files: GUEST_FILES,
  modules: ['virtio_pci', 'virtio_net', 'virtio_blk', 'virtio_rng', 'button', 'evdev', 'isofs'],
  programs: ['/bin/busybox', '/usr/sbin/dropbear', '/usr/bin/jq'],
};
const PACKAGES =
  'busybox-static cpio dosfstools dropbear-bin e2fsprogs fdisk jq kmod mtools qemu-utils syslinux syslinux-common systemd-boot-efi';
const MIB = 2 ** 20;
const BOOT = { offset: MIB, bytes: 30 * MIB, type: 'uefi' };
/** The guest mounts it at /data. */
const DATA = { offset: 31 * MIB, bytes: 8 * MIB };

function installUefiLoader(disk) {
  const volume = ['-i', `${disk}@@${BOOT.offset}`];
  run('mmd', [...volume, '::EFI', '::EFI/BOOT', '::loader', '::loader/entries']);
  run('mcopy', [...volume, '/usr/lib/systemd/boot/efi/systemd-bootx64.efi', '::EFI/BOOT/BOOTX64.EFI']);
  run('mcopy', [...volume, path.join(GUEST_FILES, 'boot/linux.conf'), '::loader/entries/linux.conf']);
}

function buildDisk(work) {
  const kernel = unpackKernel(work);
  const disk = path.join(work, 'disk.raw');
  partition(disk, BOOT, DATA);
  installSyslinux(disk, BOOT, {
    vmlinuz: kernel.file,
    'initrd.gz': buildInitramfs(work, kernel, SYSTEM),
    'syslinux.cfg': path.join(GUEST_FILES, 'boot/syslinux.cfg'),
  });
  installUefiLoader(disk);
  run('mkfs.ext4', ['-q', '-F', '-E', `offset=${DATA.offset},nodiscard`, disk, `${DATA.bytes / MIB}M`]);
  return disk;
}

buildImage(PACKAGES, buildDisk);
