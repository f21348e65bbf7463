// Keeps a small cloud as this build stores it, for test/stored-data/earlier-releases.test.js. See docs/stored-data.md.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { gzipSync } from 'node:zlib';
import Sqlite from 'better-sqlite3';
import { refuse } from './checking.js';
import { fill } from './release-fixture/fill.js';
import { FIXTURE_PASSWORD, logIn } from './release-fixture/user.js';

const BERTH = fileURLToPath(new URL('../bin/berth.js', import.meta.url));
const RELEASES = fileURLToPath(new URL('../test/stored-data/releases', import.meta.url));
const env = { PATH: process.env.PATH, BERTH_ADMIN_PASSWORD: FIXTURE_PASSWORD };

async function originOf(server) {
  for await (const line of createInterface({ input: server.stdout })) {
    if (line.includes('serving on')) return line.split(' ').at(-1);
  }
  throw new Error('berth serve did not start.');
}

/** With its log folded in, and without the unused bytes that would not compress. */
function compactCopyOf(dataDir) {
  const copy = path.join(dataDir, 'copy.db');
  const sqlite = new Sqlite(path.join(dataDir, 'berth.db'));
  sqlite.prepare('vacuum into ?').run(copy);
  sqlite.close();
  return gzipSync(readFileSync(copy), { level: 9 });
}

async function make(target, dataDir) {
  const options = ['--listen', '127.0.0.1:0', '--simulate', 'hosts=4,nodes=4,one-time-devices=1'];
  const server = spawn(process.execPath, [BERTH, 'serve', '--data-dir', dataDir, ...options], {
    env,
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const ended = once(server, 'exit');
  try {
    const admin = await logIn(await originOf(server), 'admin');
    const { paths, ...facts } = await fill(admin);
    const replies = {};
    for (const url of paths) replies[url] = await admin.read(url);

    mkdirSync(target, { recursive: true });
    writeFileSync(
      path.join(target, 'facts.json.gz'),
      gzipSync(JSON.stringify({ ...facts, replies }, null, 2)),
    );
    execFileSync(process.execPath, [BERTH, 'backup', '--data-dir', dataDir, path.join(target, 'backup')], {
      env,
    });
  } finally {
    // Killed, so that the unfinished work stays as it is.
    server.kill('SIGKILL');
    await ended;
  }
  writeFileSync(path.join(target, 'berth.db.gz'), compactCopyOf(dataDir));
}

const [name, ...rest] = process.argv.slice(2);
if (!/^\w[\w.-]*$/.test(name ?? '') || rest.length > 0)
  refuse('Usage: node scripts/make-release-fixture.js NAME');
const target = path.join(RELEASES, name);
if (existsSync(target)) refuse(`${target} exists. The fixture of a release never changes.`);

const dataDir = mkdtempSync(path.join(tmpdir(), 'berth-fixture-'));
try {
  await make(target, dataDir);
  console.log(`Wrote ${target}`);
} catch (error) {
  rmSync(target, { recursive: true, force: true });
  throw error;
} finally {
  rmSync(dataDir, { recursive: true, force: true });
}
