// Makes a system that lives in memory out of this machine's programs and Debian's cloud kernel.
import * as fs from 'node:fs';
import path from 'node:path';
import { gzipSync } from 'node:zlib';
import { run } from './image-building.js';

function copyInto(root, source, target = source) {
  fs.cpSync(source, path.join(root, target), { dereference: true });
}

/** Unpacks the kernel without installing it, which would change how this machine boots. */
export function unpackKernel(work) {
  const dependencies = run('apt-cache', ['depends', 'linux-image-cloud-amd64']).toString();
  const [, name, version] = /Depends: (linux-image-(\S+))/.exec(dependencies) ?? [];
  if (!name) throw new Error('apt does not know linux-image-cloud-amd64; run apt-get update');
  run('apt-get', ['download', name], { cwd: work });
  const archive = fs.readdirSync(work).find((file) => file.endsWith('.deb'));
  const root = path.join(work, 'kernel');
  run('dpkg-deb', ['-x', path.join(work, archive), root]);
  return { root, version, file: path.join(root, 'boot', `vmlinuz-${version}`) };
}

function addModules(root, kernel, modules) {
  run('depmod', ['-b', kernel.root, kernel.version]);
  const plan = run('modprobe', ['-d', kernel.root, '-S', kernel.version, '--show-depends', '-a', ...modules]);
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

/** `files` is a directory with an `init`. The result is a file in `work`. */
export function buildInitramfs(work, kernel, { files, modules, programs }) {
  const root = path.join(work, 'root');
  fs.cpSync(files, root, { recursive: true });
  fs.chmodSync(root, 0o755);
  addModules(root, kernel, modules);
  for (const program of programs) addProgram(root, program);
  const input = fs.readdirSync(root, { recursive: true }).sort().join('\n');
  const archive = run('cpio', ['--create', '--format=newc', '--owner=0:0'], { cwd: root, input });
  const file = path.join(work, 'initrd.gz');
  fs.writeFileSync(file, gzipSync(archive));
  return file;
}
