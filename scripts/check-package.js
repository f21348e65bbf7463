// Installs the last commit as a user would, from its tarball and from its git URL, and tries each `berth`.
// It needs the registry and compiles SQLite for minutes, so CI has only test/system/package.test.js.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { checkInstalled } from './package-check/installed.js';
import { pack } from './package-check/pack.js';
import { run } from './package-check/programs.js';

const CHECKOUT = fileURLToPath(new URL('..', import.meta.url));

/** Each installs into an empty folder, and gives the path of the command. */
const INSTALLERS = {
  async local(source, cwd) {
    // Without one, npm would look for a project in the folders above.
    writeFileSync(path.join(cwd, 'package.json'), '{}');
    await run('npm', ['install', source], { cwd });
    return path.join(cwd, 'node_modules/.bin/berth');
  },
  async global(source, cwd) {
    const forGit = source.startsWith('git+') ? ['--install-links'] : [];
    await run('npm', ['install', '--global', '--prefix', cwd, ...forGit, source], { cwd });
    return path.join(cwd, 'bin/berth');
  },
};
const CASES = ['tarball-global', 'git-local', 'tarball-local', 'git-global'];

async function timed(label, work) {
  const start = performance.now();
  const result = await work();
  console.log(`${label} (${Math.round((performance.now() - start) / 1000)} s)`);
  return result;
}

async function checkAll(cases, scratch) {
  const clone = path.join(scratch, 'clone');
  await run('git', ['clone', '--quiet', CHECKOUT, clone]);
  const { tarball, version } = await timed('Packed a fresh clone', () => pack(clone, scratch));
  const sources = { tarball, git: `git+${pathToFileURL(clone)}` };

  for (const name of cases) {
    const [source, scope] = name.split('-');
    const cwd = path.join(scratch, name);
    mkdirSync(cwd);
    const berth = await timed(`${name}: installed`, () => INSTALLERS[scope](sources[source], cwd));
    const assets = await checkInstalled(berth, { cwd, version });
    console.log(
      `${name}: version ${version}, server ACTIVE, console with ${assets.length} assets, audit clean`,
    );
  }
}

const asked = process.argv.slice(2);
if (asked.some((name) => !CASES.includes(name))) {
  console.error(
    `Usage: node scripts/check-package.js [${CASES.join('|')}]...\nThe default is the first two.`,
  );
  process.exit(2);
}
if (await run('git', ['status', '--porcelain'], { cwd: CHECKOUT })) {
  console.log('Changes that are not committed are left out.');
}

const scratch = mkdtempSync(path.join(tmpdir(), 'berth-package-'));
// Ctrl-C reaches the program that is running too, and its failure leads to the clean-up.
process.once('SIGINT', () => undefined);
try {
  await timed('Passed', () => checkAll(asked.length > 0 ? new Set(asked) : CASES.slice(0, 2), scratch));
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
} finally {
  rmSync(scratch, { recursive: true, force: true, maxRetries: 3 });
}
