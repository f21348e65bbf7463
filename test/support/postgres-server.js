// A private PostgreSQL on a Unix socket.
import { execFile } from 'node:child_process';
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { promisify } from 'node:util';
import pg from 'pg';

const DEBIAN_HOME = '/usr/lib/postgresql';

const SETTINGS = [
  'listen_addresses=',
  'max_connections=300',
  // Nothing here has to outlast a power cut, and no database lives long enough to need a vacuum.
  'fsync=off',
  'full_page_writes=off',
  'wal_level=minimal',
  'max_wal_senders=0',
  'autovacuum=off',
];

const execute = promisify(execFile);

function program(name) {
  if (!existsSync(DEBIAN_HOME)) return name;
  const newest = Math.max(...readdirSync(DEBIAN_HOME).map(Number));
  return path.join(DEBIAN_HOME, String(newest), 'bin', name);
}

/** PostgreSQL refuses to run as root. */
async function account() {
  if (process.getuid() !== 0) return {};
  const id = async (flag) => Number((await execute('id', [flag, 'nobody'])).stdout);
  return { uid: await id('-u'), gid: await id('-g') };
}

/** A running server, whose socket is in `dir`. `crash` stops it without a checkpoint. */
export async function startPostgres(moreSettings = []) {
  const dir = mkdtempSync(path.join(tmpdir(), 'berth-pg-'));
  const user = await account();
  if (user.uid) chownSync(dir, user.uid, user.gid);
  const data = path.join(dir, 'data');
  const run = (name, args) => execute(program(name), ['-D', data, ...args], { ...user, cwd: dir });
  const settings = `${[...SETTINGS, ...moreSettings].map((setting) => `-c ${setting}`).join(' ')} -k ${dir}`;
  const start = () => run('pg_ctl', ['start', '-w', '-l', path.join(dir, 'log'), '-o', settings]);
  const crash = () => run('pg_ctl', ['stop', '-m', 'immediate']);

  await run('initdb', ['-U', 'berth', '-A', 'trust', '-E', 'UTF8', '--locale=C.UTF-8', '--no-sync']);
  await start();
  return {
    dir,
    start,
    crash,
    async remove() {
      if (existsSync(path.join(data, 'postmaster.pid'))) await crash();
      rmSync(dir, { recursive: true, force: true });
    },
  };
}

/** Gives its URL. */
export async function createDatabase(socketDir, name, template = 'template1') {
  const client = new pg.Client({ host: socketDir, user: 'berth', database: 'postgres' });
  await client.connect();
  await client.query(`create database ${name} template ${template}`);
  await client.end();
  return `postgres://berth@localhost/${name}?host=${socketDir}`;
}
