// Builds a tiny Linux guest, as a BIOS-bootable qcow2, from Debian's packages. It needs no root and no mount.
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { gzipSync } from 'node:zlib';

const GUEST_FILES = fileURLToPath(new URL('guest', import.meta.url));
const MODULES = ['virtio_pci', 'virtio_net', 'virtio_blk', 'virtio_rng', 'button', 'evdev', 'isofs'];
const PROGRAMS = ['/bin/busybox', '/usr/sbin/dropbear', '/usr/bin/jq'];
const PACKAGES =
  'busybox-static cpio dosfstools dropbear-bin e2fsprogs fdisk jq kmod mtools qemu-utils syslinux syslinux-common';
const MIB = 2 ** 20;
/** In MiB. The guest mounts the second at /data. */
const BOOT = { start: 1, size: 31 };
const DATA = { start: 32, size: 8 };

function run(program, args, options = {}) {
  const env = { ...process.env, PATH: `${process.env.PATH}:/usr/sbin:/sbin`, LC_ALL: 'C' };
  return execFileSync(program, args, { env, stdio: 'pipe', maxBuffer: 2 ** 28, ...options });
}

function copyInto(root, source, target = source) {
  fs.cpSync(source, path.join(root, target), { dereference: true });
}

/** Unpacks the kernel without installing it, which would change how this machine boots. */
function unpackKernel(work) {
  const dependencies = run('apt-cache', ['depends', 'linux-image-cloud-amd64']).toString();
  const [, name, version] = /Depends: (linux-image-(\S+))/.exec(dependencies) ?? [];
  if (!name) throw new Error('apt does not know linux-image-cloud-amd64; run apt-get update');
  run('apt-get', ['download', name], { cwd: work });
  const archive = fs.readdirSync(work).find((file) => file.endsWith('.deb'));
  const root = path.join(work, 'kernel');
  run('dpkg-deb', ['-x', path.join(work, archive), root]);
  return { root, version, file: path.join(root, 'boot', `vmlinuz-${version}`) };
}

function addModules(root, kernel) {
  run('depmod', ['-b', kernel.root, kernel.version]);
  const plan = run('modprobe', ['-d', kernel.root, '-S', kernel.version, '--show-depends', '-a', ...MODULES]);
  const files = new Set(plan.toString().match(/(?<=^insmod )\S+/gm));
  // The number makes init load them in the order of their dependencies.
  for (const [index, file] of [...files].entries()) {
    copyInto(root, file, `lib/modules/${String(index).padStart(2, '0')}-${path.basename(file)}`);
  }
}

function addProgram(root, program) {
  copyInto(root, program);
  if (program === '/bin/busybox') return;
  const libraries = run('ldd', [program]).toString();
  for (const library of libraries.match(/\/\S+/g)) copyInto(root, library);
}

function buildInitramfs(work, kernel) {
  const root = path.join(work, 'root');
  fs.cpSync(GUEST_FILES, root, { recursive: true });
  fs.chmodSync(root, 0o755);
  addModules(root, kernel);
  for (const program of PROGRAMS) addProgram(root, program);
  const input = fs.readdirSync(root, { recursive: true }).sort().join('\n');
  const archive = run('cpio', ['--create', '--format=newc', '--owner=0:0'], { cwd: root, input });
  const file = path.join(work, 'initrd.gz');
  fs.writeFileSync(file, gzipSync(archive));
  return file;
}

function buildDisk(work, files) {
  const disk = path.join(work, 'disk.raw');
  const offset = BOOT.start * MIB;
  fs.writeFileSync(disk, fs.readFileSync('/usr/lib/syslinux/mbr/mbr.bin'));
  fs.truncateSync(disk, (DATA.start + DATA.size) * MIB);
  const place = ({ start, size }) => `start=${start}MiB,size=${size}MiB`;
  run('sfdisk', [disk], { input: `${place(BOOT)},type=e,bootable\n${place(DATA)},type=83\n` });
  run('mkfs.vfat', ['-F16', '--offset', String(offset / 512), disk, String(BOOT.size * 1024)]);
  run('mkfs.ext4', ['-q', '-F', '-E', `offset=${DATA.start * MIB},nodiscard`, disk, `${DATA.size}M`]);
  run('syslinux', ['--offset', String(offset), '--install', disk]);
  for (const [name, file] of Object.entries(files))
    run('mcopy', ['-i', `${disk}@@${offset}`, file, `::${name}`]);
  return disk;
}

function build(output, work) {
  const kernel = unpackKernel(work);
  const disk = buildDisk(work, {
    vmlinuz: kernel.file,
    'initrd.gz': buildInitramfs(work, kernel),
    'syslinux.cfg': path.join(GUEST_FILES, 'boot/syslinux.cfg'),
  });
  fs.mkdirSync(path.dirname(output), { recursive: true });
  run('qemu-img', ['convert', '-f', 'raw', '-O', 'qcow2', disk, output]);
}

if (process.argv.length !== 3 || process.argv[2].startsWith('-')) {
  console.error(`Usage: node scripts/build-guest-image.js OUTPUT\nIt needs these packages: ${PACKAGES}`);
  process.exit(2);
}
const work = fs.mkdtempSync(path.join(tmpdir(), 'berth-guest-'));
try {
  build(path.resolve(process.argv[2]), work);
} catch (error) {
  console.error(`Cannot build the image: ${error.message}`);
  if (error.code === 'ENOENT') console.error(`It needs these packages: ${PACKAGES}`);
  process.exitCode = 1;
} finally {
  fs.rmSync(work, { recursive: true, force: true });
}
