import path from 'node:path';
import { run } from './programs.js';

/** Packs a clone into a folder. Gives the tarball's path, its version, and the paths that it holds. */
export async function pack(clone, folder, npmOptions = []) {
  const args = ['pack', '--json', '--pack-destination', folder, ...npmOptions];
  const [{ filename, version, files }] = JSON.parse(await run('npm', args, { cwd: clone }));
  return { tarball: path.join(folder, filename), version, files: files.map((file) => file.path) };
}
