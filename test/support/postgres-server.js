// Vitest global setup: a private PostgreSQL on a Unix socket, for the length of the run.
import { execFileSync } from 'node:child_process';
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';

const DEBIAN_HOME = '/usr/lib/postgresql';

const SETTINGS = [
  'listen_addresses=',
  'max_connections=300',
  // Nothing here has to outlast a crash of the server, and no database lives long enough to need a vacuum.
  'fsync=off',
  'synchronous_commit=off',
  'full_page_writes=off',
  'wal_level=minimal',
  'max_wal_senders=0',
  'autovacuum=off',
];

function program(name) {
  if (!existsSync(DEBIAN_HOME)) return name;
  const newest = Math.max(...readdirSync(DEBIAN_HOME).map(Number));
  return path.join(DEBIAN_HOME, String(newest), 'bin', name);
}

/** PostgreSQL refuses to run as root. */
function account() {
  if (process.getuid() !== 0) return {};
  const id = (flag) => Number(execFileSync('id', [flag, 'nobody'], { encoding: 'utf8' }));
  return { uid: id('-u'), gid: id('-g') };
}

export default function setup(project) {
  const dir = mkdtempSync(path.join(tmpdir(), 'berth-pg-'));
  const user = account();
  if (user.uid) chownSync(dir, user.uid, user.gid);
  const run = (name, args) => execFileSync(program(name), args, { ...user, cwd: dir, stdio: 'pipe' });
  const data = path.join(dir, 'data');

  run('initdb', ['-D', data, '-U', 'berth', '-A', 'trust', '-E', 'UTF8', '--locale=C.UTF-8', '--no-sync']);
  const settings = `${SETTINGS.map((setting) => `-c ${setting}`).join(' ')} -k ${dir}`;
  run('pg_ctl', ['start', '-w', '-D', data, '-l', path.join(dir, 'log'), '-o', settings]);
  project.provide('postgresSocketDir', dir);

  return () => {
    run('pg_ctl', ['stop', '-D', data, '-m', 'immediate']);
    rmSync(dir, { recursive: true, force: true });
  };
}
