// Installs the locked dependencies if they are missing or stale, then compiles what changed.
// npm passes --prepare before it packs, and after it installs in a clone, including the one it makes of a git URL.
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

const INSIDE_BUILD = '_BERTH_INSIDE_BUILD';
/** npm hands its options to scripts. Those of `npm install -g` or `npm pack --dry-run` would misdirect ours. */
const OUTER_OPTIONS = /^npm_config_(global|location|dry_run|allow_scripts|package_lock(_only)?)$/i;
const INSTALL_OPTIONS = ['--include=dev', '--include=optional', '--no-audit', '--no-fund'];

const inherited = Object.entries(process.env).filter(([name]) => !OUTER_OPTIONS.test(name));
const env = { ...Object.fromEntries(inherited), [INSIDE_BUILD]: '1' };
const isPreparing = process.argv.includes('--prepare');

function run(program, args) {
  // The stdout of `npm pack` is the tarball's name.
  const stdout = isPreparing ? process.stderr : 'inherit';
  const { status, error } = spawnSync(program, args, { env, stdio: ['inherit', stdout, 'inherit'] });
  if (error) console.error(`Cannot run ${program}: ${error.message}`);
  if (status !== 0) process.exit(status ?? 1);
}

function succeeds(program, args) {
  return spawnSync(program, args, { env, stdio: 'ignore' }).status === 0;
}

function filesIn(folder) {
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((each) => each.isFile())
    .map(({ parentPath, name }) => path.join(parentPath, name))
    .sort();
}

/** npm would report success, and leave as the package a link to its temporary clone, which it then deletes. */
function refuseGlobalLinkToGitClone() {
  const { _PACOTE_NO_PREPARE_, npm_config_global, npm_config_location, npm_config_install_links } =
    process.env;
  const isGlobal = npm_config_global === 'true' || npm_config_location === 'global';
  if (!_PACOTE_NO_PREPARE_ || !isGlobal || npm_config_install_links === 'true') return;
  console.error('npm cannot install a git URL globally this way. Run the same command with --install-links.');
  process.exit(1);
}

const hasDependencies = () => succeeds('npm', ['ls', '--include=dev']);

/** Building needs no SQLite, which takes minutes to compile. Unlike `npm ci`, this keeps a binding that is there. */
function installToBuild() {
  if (!hasDependencies()) run('npm', ['install', '--no-save', '--ignore-scripts', ...INSTALL_OPTIONS]);
}

function installToRun(lockDigest) {
  // SQLite's binding is native code, so another Node.js needs another install.
  const wanted = `${lockDigest} ${process.versions.modules}`;
  const stamp = 'node_modules/.berth-installed';
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === wanted) return;

  const opensSqlite = ['--eval', "new (require('better-sqlite3'))(':memory:')"];
  if (!hasDependencies() || !succeeds(process.execPath, opensSqlite)) run('npm', ['ci', ...INSTALL_OPTIONS]);
  writeFileSync(stamp, wanted);
}

function buildServer() {
  run(process.execPath, ['node_modules/typescript/bin/tsc']);

  // tsc leaves the output of a deleted source, and npm would pack it.
  for (const file of filesIn('dist')) {
    const [, stem] = /^dist\/(?!console\/)(.+)\.js(\.map)?$/.exec(file) ?? [];
    if (stem && !existsSync(`src/${stem}.ts`)) rmSync(file, { force: true });
  }
}

/** Vite empties its folder first, which a running Berth would notice, so it runs only after a change. */
function buildConsole(lockDigest) {
  const sources = createHash('sha256').update(lockDigest);
  for (const file of ['console', 'src/portable'].flatMap(filesIn)) {
    sources.update(file).update(readFileSync(file));
  }
  const digest = sources.digest('hex');
  const stamp = 'dist/console/.built';
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === digest) return;

  run(process.execPath, ['node_modules/typescript/bin/tsc', '--project', 'console']);
  run(process.execPath, ['node_modules/vite/bin/vite.js', 'build', 'console', '--logLevel=warn']);
  writeFileSync(stamp, digest);
}

process.chdir(fileURLToPath(new URL('..', import.meta.url)));

// The build that started this `npm ci` goes on when it ends.
if (process.env[INSIDE_BUILD]) process.exit(0);
// An unpacked tarball is built already.
if (!existsSync('src') && existsSync('dist')) process.exit(0);

const lockDigest = createHash('sha256').update(readFileSync('package-lock.json')).digest('hex');
if (isPreparing) {
  refuseGlobalLinkToGitClone();
  installToBuild();
} else {
  installToRun(lockDigest);
}
buildServer();
buildConsole(lockDigest);
