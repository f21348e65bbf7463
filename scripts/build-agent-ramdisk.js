// Builds a ramdisk of Debian 13 with its ironic-python-agent, unchanged, and its kernel for physical machines. It runs
// on Debian 12, uses the mirror of that machine's apt sources, and needs root.
import * as fs from 'node:fs';
import path from 'node:path';
import { aptSources, buildRamdisk, run } from './image-building.js';

const SUITE = 'trixie';
const RAMDISK_PACKAGES = [
  ...['linux-image-amd64', 'systemd-sysv', 'systemd-resolved', 'udev', 'dbus', 'iproute2', 'procps'],
  ...['ironic-python-agent', 'ca-certificates', 'fdisk', 'file', 'ipmitool'],
];

/** All of it would have to fit into a node's memory. The second row comes with libguestfs, which no step uses. */
const LEFT_OUT = [
  ...[
    'usr/share/doc',
    'usr/share/locale',
    'usr/share/man',
    'usr/lib/git-core',
    'usr/lib/modules/*/kernel/sound',
  ],
  ...[
    'usr/bin/qemu-system-*',
    'usr/bin/virt-*',
    'usr/share/qemu',
    'usr/lib/*/libLLVM*',
    'usr/lib/*/libgallium*',
  ],
  // It would start the last tenant's logical volumes, which keeps their disks busy.
  'usr/lib/udev/rules.d/69-lvm.rules',
];

const SETTINGS = {
  'etc/hostname': 'ramdisk\n',
  'etc/machine-id': '',
  'etc/systemd/network/wired.network':
    '[Match]\nType=ether\n[Network]\nDHCP=ipv4\n[DHCPv4]\nClientIdentifier=mac\nUseMTU=yes\n',
  // Most of a machine's NICs have no lease to wait for.
  'etc/systemd/system/systemd-networkd-wait-online.service.d/any.conf':
    '[Service]\nExecStart=\nExecStart=/usr/lib/systemd/systemd-networkd-wait-online --any --ipv4\n',
  'etc/systemd/system/ironic-python-agent.service.d/console.conf':
    '[Service]\nStandardOutput=journal+console\n',
};
const UNWANTED_UNITS = [
  'chrony',
  'tuned',
  'smartmontools',
  'lldpad',
  'grub-common',
  'e2scrub_reap',
  'ldconfig',
];

function installPackages(root) {
  const [, mirror] = aptSources('bookworm')
    .find((source) => source.includes(' bookworm '))
    .split(' ');
  const options = [
    '--mode=root',
    '--variant=apt',
    '--skip=chroot/mount',
    `--include=${RAMDISK_PACKAGES.join(',')}`,
  ];
  // The root file system is the initramfs, so the kernel's package need not make one.
  run('env', ['INITRD=No', 'mmdebstrap', ...options, SUITE, root, `deb ${mirror} ${SUITE} main`], {
    stdio: 'inherit',
  });
}

function configure(root) {
  for (const [name, text] of Object.entries(SETTINGS)) {
    fs.mkdirSync(path.dirname(path.join(root, name)), { recursive: true });
    fs.writeFileSync(path.join(root, name), text);
  }
  fs.symlinkSync('usr/lib/systemd/systemd', path.join(root, 'init'));
  run('chroot', [root, 'systemctl', 'enable', 'systemd-networkd']);
  run('chroot', [root, 'systemctl', 'mask', 'timers.target', ...UNWANTED_UNITS]);
}

function pack(root, archive) {
  const pruned = ['boot', ...LEFT_OUT].flatMap((pattern) => ['-path', `./${pattern}`, '-prune', '-o']);
  const input = run('find', ['.', ...pruned, '-print0'], { cwd: root });
  run('cpio', ['--create', '--null', '--format=newc', `--file=${archive}`], { cwd: root, input });
  run('zstd', ['--rm', '-T0', archive]);
  return `${archive}.zst`;
}

buildRamdisk('cpio debian-archive-keyring mmdebstrap zstd', (work) => {
  if (process.getuid() !== 0) throw new Error('it needs root');
  const root = path.join(work, 'root');
  installPackages(root);
  configure(root);
  return { kernel: path.join(root, 'vmlinuz'), ramdisk: pack(root, path.join(work, 'ramdisk.cpio')) };
});
