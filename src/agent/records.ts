import { mkdir, readdir, readFile, rm } from 'node:fs/promises';
import path from 'node:path';
import type { GuestSpec, Power } from '../protocol/index.ts';
import { AgentSetupError } from './driver.ts';
import { replaceFile, syncToDisk } from './files.ts';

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

/** One file for each guest. */
export function recordFiles(dir: string): RecordStore {
  const fileOf = (guestId: string): string => path.join(dir, `${guestId}.json`);
  return {
    async load() {
      await mkdir(dir, { recursive: true, mode: 0o700 });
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
    save: (record) => replaceFile(fileOf(record.spec.id), JSON.stringify(record)),
    async remove(guestId) {
      await rm(fileOf(guestId), { force: true });
      await syncToDisk(dir);
    },
  };
}
