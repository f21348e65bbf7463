// What the scripts that build disk images and ramdisks share.
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';

const SECTOR_BYTES = 512;

export function run(program, args, options = {}) {
  const env = { ...process.env, PATH: `${process.env.PATH}:/usr/sbin:/sbin`, LC_ALL: 'C' };
  return execFileSync(program, args, { env, stdio: 'pipe', maxBuffer: 2 ** 28, ...options });
}

/** Makes a raw disk with a GPT and two partitions. A BIOS boots the first. */
export function partition(disk, boot, last) {
  const extent = ({ offset, bytes, type = 'linux' }) =>
    `start=${offset / SECTOR_BYTES},size=${bytes / SECTOR_BYTES},type=${type}`;
  fs.writeFileSync(disk, fs.readFileSync('/usr/lib/syslinux/mbr/gptmbr.bin'));
  // The last MiB holds the copy of the partition table.
  fs.truncateSync(disk, last.offset + last.bytes + 2 ** 20);
  run('sfdisk', [disk], { input: `label: gpt\n${extent(boot)},attrs=LegacyBIOSBootable\n${extent(last)}\n` });
}

/** Makes a bootable FAT file system in a part of a raw disk. `files` gives the source of each name in it. */
export function installSyslinux(disk, { offset, bytes }, files) {
  run('mkfs.vfat', ['-F16', '--offset', String(offset / SECTOR_BYTES), disk, String(bytes / 1024)]);
  run('syslinux', ['--offset', String(offset), '--install', disk]);
  for (const [name, file] of Object.entries(files))
    run('mcopy', ['-i', `${disk}@@${offset}`, file, `::${name}`]);
}

/** This machine's apt sources for a release of Debian, as lines of a sources.list. */
export function aptSources(suite) {
  const format = '$(ORIGIN) $(CODENAME) deb $(REPO_URI) $(RELEASE) $(COMPONENT)';
  const targets = run('apt-get', ['indextargets', '--format', format, 'Created-By: Packages']).toString();
  const sources = targets.match(new RegExp(`(?<=^Debian ${suite}(-updates|-security)? )deb .*`, 'gm'));
  if (!sources) throw new Error(`apt has no source for Debian ${suite}; add one and run apt-get update`);
  return [...new Set(sources)];
}

/** The whole of a script that takes one path. `build` gets a scratch directory, and that path. */
function runScript(argumentName, packages, build) {
  const [script, output, ...rest] = process.argv.slice(1);
  const needs = `It needs these packages: ${packages}`;
  if (!output || output.startsWith('-') || rest.length > 0) {
    console.error(`Usage: node scripts/${path.basename(script)} ${argumentName}\n${needs}`);
    process.exit(2);
  }
  const work = fs.mkdtempSync(path.join(tmpdir(), 'berth-guest-'));
  try {
    build(work, path.resolve(output));
  } catch (error) {
    console.error(`Cannot build the image: ${error.message}`);
    if (error.code === 'ENOENT') console.error(needs);
    process.exitCode = 1;
  } finally {
    fs.rmSync(work, { recursive: true, force: true });
  }
}

/** A script that takes OUTPUT. `buildDisk` makes a raw disk in a scratch directory, and returns its path. */
export function buildImage(packages, buildDisk) {
  runScript('OUTPUT', packages, (work, output) => {
    fs.mkdirSync(path.dirname(output), { recursive: true });
    run('qemu-img', ['convert', '-f', 'raw', '-O', 'qcow2', buildDisk(work), output]);
  });
}

/** A script that takes DIRECTORY. `buildFiles` makes a `kernel` and a `ramdisk` in a scratch one, and returns both. */
export function buildRamdisk(packages, buildFiles) {
  runScript('DIRECTORY', packages, (work, directory) => {
    fs.mkdirSync(directory, { recursive: true });
    for (const [name, file] of Object.entries(buildFiles(work)))
      fs.copyFileSync(file, path.join(directory, name));
  });
}
