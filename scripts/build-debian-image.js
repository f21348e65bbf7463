// Builds a Debian 12 cloud image, as a BIOS-bootable qcow2, from this machine's apt sources. It needs root, but no loop
// device. The packages are those of Debian's own cloud images, and none of cloud-init's files is changed.
import * as fs from 'node:fs';
import path from 'node:path';
import { aptSources, buildImage, installSyslinux, partition, run } from './image-building.js';

const SUITE = 'bookworm';
const GUEST_PACKAGES = [
  ...['linux-image-cloud-amd64', 'systemd-sysv', 'udev', 'dbus', 'zstd'],
  ...['netplan.io', 'systemd-resolved', 'iproute2', 'openssh-server', 'sudo'],
  ...['cloud-init', 'cloud-guest-utils'],
];
const PACKAGES = 'dosfstools e2fsprogs fdisk mmdebstrap mtools qemu-utils syslinux syslinux-common';

const MIB = 2 ** 20;
const BOOT = { offset: MIB, bytes: 127 * MIB };
const ROOT = { offset: BOOT.offset + BOOT.bytes, bytes: 1280 * MIB };

const SYSLINUX_CONFIG = `default linux
label linux
  kernel vmlinuz
  initrd initrd
  append root=LABEL=root ro console=ttyS0 no_timer_check
`;

function installPackages(root) {
  const options = ['--mode=root', '--variant=apt', `--include=${GUEST_PACKAGES.join(',')}`];
  run('mmdebstrap', [...options, SUITE, root, ...aptSources(SUITE)], { stdio: 'inherit' });
}

/** Takes out what the installation copied from this machine, and what each guest must make for itself. */
function removeIdentity(root) {
  const hostKeys = fs.readdirSync(path.join(root, 'etc/ssh')).filter((name) => name.startsWith('ssh_host_'));
  for (const name of hostKeys) fs.rmSync(path.join(root, 'etc/ssh', name));
  fs.writeFileSync(path.join(root, 'etc/hostname'), 'localhost\n');
  fs.writeFileSync(path.join(root, 'etc/machine-id'), '');
  fs.rmSync(path.join(root, 'var/lib/dbus/machine-id'), { force: true });
  fs.rmSync(path.join(root, 'etc/.resolv.conf.systemd-resolved.bak'), { force: true });
}

function buildDisk(work) {
  if (process.getuid() !== 0) throw new Error('it needs root');
  const [root, disk, config] = ['root', 'disk.raw', 'syslinux.cfg'].map((name) => path.join(work, name));
  installPackages(root);
  removeIdentity(root);
  fs.writeFileSync(path.join(root, 'etc/fstab'), 'LABEL=root / ext4 rw,discard,errors=remount-ro 0 1\n');
  // Without a default, cloud-init asks for a locale that is not there.
  fs.writeFileSync(path.join(root, 'etc/default/locale'), 'LANG=C.UTF-8\n');
  fs.writeFileSync(config, SYSLINUX_CONFIG);

  partition(disk, BOOT, ROOT);
  installSyslinux(disk, BOOT, {
    vmlinuz: path.join(root, 'vmlinuz'),
    initrd: path.join(root, 'initrd.img'),
    'syslinux.cfg': config,
  });
  run('mkfs.ext4', ['-L', 'root', '-d', root, '-E', `offset=${ROOT.offset}`, disk, `${ROOT.bytes / MIB}M`]);
  return disk;
}

buildImage(PACKAGES, buildDisk);
