import { accessSync, constants, existsSync, statfsSync, statSync } from 'node:fs';
import path from 'node:path';
import { prerequisites } from '../../agent/index.ts';
import { type Finding, failure, warning } from '../../platform/index.ts';

const GIB = 2 ** 30;
/** Below this, hardly an image can be fetched. */
const LEAST_FREE_BYTES = GIB;
const COMFORTABLE_FREE_BYTES = 10 * GIB;
/** What statfs calls tmpfs and ramfs. */
const MEMORY_FILE_SYSTEMS = [0x01021994, 0x858458f6];

function nearestExisting(dir: string): string {
  return existsSync(dir) ? dir : nearestExisting(path.dirname(dir));
}

export function examineStateDir(dir: string): Finding {
  const existing = nearestExisting(dir);
  const status = statSync(existing);
  if (!status.isDirectory()) throw new Error(`${existing} is not a directory.`);
  accessSync(existing, constants.R_OK | constants.W_OK | constants.X_OK);
  if (existing !== dir) return `${dir} can be made.`;
  if ((status.mode & 0o022) !== 0) return warning(`Other users can write in ${dir}.`, 'Give it mode 0700.');
  return prerequisites.isStateDirInUse(dir) ? `${dir} has a running agent.` : `${dir} can be written.`;
}

export function examineFreeSpace(dir: string): Finding {
  const { type, bavail, bsize } = statfsSync(nearestExisting(dir));
  const freeBytes = bavail * bsize;
  const detail = `${(freeBytes / GIB).toFixed(1)} GiB is free for disks and images.`;
  const remedy = 'Make room, or put --state-dir on a larger file system.';
  if (freeBytes < LEAST_FREE_BYTES) return failure(detail, remedy);
  if (MEMORY_FILE_SYSTEMS.includes(type)) {
    return warning(`${dir} is in memory, so a restart loses every guest.`, 'Put --state-dir on a disk.');
  }
  return freeBytes < COMFORTABLE_FREE_BYTES ? warning(detail, remedy) : detail;
}
