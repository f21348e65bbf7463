// The tarball, without the minutes of a real install. scripts/check-package.js makes those.
import {
  existsSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { isBuiltin } from 'node:module';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { checkInstalled } from '../../scripts/package-check/installed.js';
import { pack } from '../../scripts/package-check/pack.js';
import { run } from '../../scripts/package-check/programs.js';

const CHECKOUT = fileURLToPath(new URL('../..', import.meta.url));
const readJson = (file) => JSON.parse(readFileSync(path.join(CHECKOUT, file)));
const DEPENDENCIES = Object.keys(readJson('package.json').dependencies);
const IMPORT = /(?:^(?:import|export) [^;'"]*\bfrom |^import |\bimport\()['"]([^'"]+)['"]/gm;

let scratch;
let packed;
let unpacked;

/** The folders that `npm ci --omit=dev` would make. */
function productionPackages() {
  return Object.entries(readJson('package-lock.json').packages)
    .filter(([folder, { dev }]) => folder !== '' && !dev && existsSync(path.join(CHECKOUT, folder)))
    .map(([folder]) => folder);
}

beforeAll(async () => {
  scratch = realpathSync(mkdtempSync(path.join(tmpdir(), 'berth-package-')));
  // No build, as other tests are using dist.
  packed = await pack(CHECKOUT, scratch, ['--ignore-scripts']);
  await run('tar', ['-xzf', packed.tarball, '-C', scratch]);
  unpacked = path.join(scratch, 'package');
  // Copies, since links would lead back to where the development dependencies are.
  await run('cp', ['-a', '--parents', ...productionPackages(), unpacked], { cwd: CHECKOUT });
});

afterAll(() => rmSync(scratch, { recursive: true, force: true }));

test('the unpacked tarball boots a server, serves the console and passes its audit', async () => {
  await checkInstalled(path.join(unpacked, 'bin/berth.js'), { cwd: scratch, version: packed.version });
});

test('it has what an operator needs, and nothing that only a build or a test does', async () => {
  const tracked = await run('git', ['ls-files', 'docs', 'examples', 'systemd', 'scripts/guest'], {
    cwd: CHECKOUT,
  });
  const builders = ['agent-ramdisk', 'debian-image', 'guest-image'].map((name) => `scripts/build-${name}.js`);
  const needed = [...tracked.trim().split('\n'), ...builders, 'LICENSE', 'dist/console/assets/licenses.txt'];
  expect(needed.filter((file) => !packed.files.includes(file) && !file.endsWith('.gitignore'))).toEqual([]);

  const unwanted = /^(src|test|bench|console)\/|(^|\/)\.|\.(map|ts|tfstate)$/;
  expect(packed.files.filter((file) => unwanted.test(file))).toEqual([]);
});

test('even code that loads late imports only shipped files and run-time dependencies', () => {
  const isThere = (file, target) => {
    if (target.startsWith('.')) return packed.files.includes(path.join(path.dirname(file), target));
    return isBuiltin(target) || DEPENDENCIES.some((name) => `${target}/`.startsWith(`${name}/`));
  };
  const imports = packed.files
    .filter((file) => file.endsWith('.js') && !file.startsWith('dist/console/'))
    .flatMap((file) => {
      const found = readFileSync(path.join(unpacked, file), 'utf8').matchAll(IMPORT);
      return [...found].map(([, target]) => ({ file, target }));
    });
  expect(imports).toContainEqual({ file: 'dist/platform/db/open.js', target: './sqlite.js' });
  expect(imports.filter(({ file, target }) => !isThere(file, target))).toEqual([]);
});

test('without a usable SQLite binding, berth says what to run and where', async () => {
  const binding = path.join(unpacked, 'node_modules/better-sqlite3/build/Release/better_sqlite3.node');
  renameSync(binding, `${binding}.kept`);
  onTestFinished(() => renameSync(`${binding}.kept`, binding));
  const berth = (...args) =>
    run(path.join(unpacked, 'bin/berth.js'), args, { cwd: scratch, timeout: 60_000 });
  const refusal = (text) => ({
    code: 1,
    stderr: expect.stringContaining(`berth: SQLite's native binding ${text}`),
  });

  await expect(berth('serve', '--listen', '127.0.0.1:0')).rejects.toMatchObject(
    refusal(`was not built. In ${unpacked}, run "npm rebuild better-sqlite3 --ignore-scripts=false".`),
  );

  writeFileSync(binding, 'not a library');
  await expect(berth('audit')).rejects.toMatchObject(refusal('was built for another Node.js'));
});
