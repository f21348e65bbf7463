import { appendFileSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { BERTH, launch } from '../../support/command.js';

const HOLD = `mount -t tmpfs -o "size=$2m,mode=0700,uid=$3,gid=$4" none "$1" &&
  exec setpriv --reuid "$3" --regid "$4" --clear-groups sh -c 'echo $$; exec sleep infinity'`;
const WITH_LOG = 'log=$1; shift; exec "$@" 2>>"$log"';

/** A tmpfs in a mount namespace of its own, for the length of a test. */
export async function smallDisk(megabytes, { uid, gid } = { uid: 0, gid: 0 }) {
  const dir = mkdtempSync(path.join(tmpdir(), 'berth-disk-'));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  const holder = launch('unshare', [
    '--mount',
    'sh',
    '-c',
    HOLD,
    'sh',
    dir,
    ...[megabytes, uid, gid].map(String),
  ]);
  const [, pid] = await holder.printed(/(\d+)\n/);
  const fromOutside = `/proc/${pid}/root${dir}`;
  const filler = path.join(fromOutside, 'filler');

  return {
    /** Where the programs of `berth` find it. */
    dir,
    fromOutside,
    berth(args, { env, logFile } = {}) {
      const logging = logFile ? ['sh', '-c', WITH_LOG, 'sh', logFile] : [];
      return launch('nsenter', ['--target', pid, '--mount', ...logging, process.execPath, BERTH, ...args], {
        env,
      });
    },
    fill() {
      expect(() => appendFileSync(filler, Buffer.alloc(megabytes * 2 ** 20))).toThrow('ENOSPC');
    },
    makeRoom: () => rmSync(filler),
  };
}
