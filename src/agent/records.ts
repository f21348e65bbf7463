import { randomBytes } from 'node:crypto';
import { mkdir, readdir, readFile, rm, stat, writeFile } from 'node:fs/promises';
import path from 'node:path';
import type { GuestSpec, Power } from '../protocol/index.ts';
import { AgentSetupError } from './driver.ts';
import { hasCode, replaceFile, syncToDisk, unlessMissing } from './files.ts';

/** What an agent must remember of a guest through its own restart, or its host's. */
export interface GuestRecord {
  readonly spec: GuestSpec;
  /** Of the last command taken. */
  readonly epoch: number;
  /** How that command ended. Null while it has not. */
  readonly ending: { readonly failure?: string } | null;
  readonly power: Power;
  /** Nobody has stopped it, and it has not shut itself down. */
  readonly shouldRun: boolean;
  /** The boot of the host in which its process was seen to die. */
  readonly diedInBoot: string | null;
}

export interface RecordStore {
  load(): Promise<GuestRecord[]>;
  save(record: GuestRecord): Promise<void>;
  remove(guestId: string): Promise<void>;
}

const BALLAST_BYTES = 4 * 2 ** 20;

/** One file for each guest. A ballast beside them makes room on a full disk, so that guests can still be moved off it. */
export function recordFiles(dir: string): RecordStore {
  const fileOf = (guestId: string): string => path.join(dir, `${guestId}.json`);
  const ballast = path.join(dir, 'ballast');
  // Random, or a file system might store it in no room at all. Where it does not fit, a later removal tries again.
  const layBallast = async (): Promise<void> => {
    if ((await unlessMissing(stat(ballast)))?.size === BALLAST_BYTES) return;
    await writeFile(ballast, randomBytes(BALLAST_BYTES), { mode: 0o600 }).catch(() =>
      rm(ballast, { force: true }),
    );
  };
  return {
    async load() {
      await mkdir(dir, { recursive: true, mode: 0o700 });
      await layBallast();
      const records: GuestRecord[] = [];
      for (const name of await readdir(dir)) {
        if (!name.endsWith('.json')) continue;
        const file = path.join(dir, name);
        try {
          records.push(JSON.parse(await readFile(file, 'utf8')));
        } catch {
          throw new AgentSetupError(`Cannot read the guest record ${file}.`);
        }
      }
      return records;
    },
    async save(record) {
      const write = (): Promise<void> => replaceFile(fileOf(record.spec.id), JSON.stringify(record));
      try {
        await write();
      } catch (error) {
        if (!hasCode(error, 'ENOSPC', 'EDQUOT')) throw error;
        await rm(ballast, { force: true });
        await write();
      }
    },
    async remove(guestId) {
      await rm(fileOf(guestId), { force: true });
      await syncToDisk(dir);
      await layBallast();
    },
  };
}
