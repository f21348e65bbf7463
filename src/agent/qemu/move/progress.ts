import type { MoveProgress } from '../../../protocol/index.ts';
import type { JobInfo, MigrationInfo } from '../qmp-commands.ts';

/** QEMU has slowed the guest as far as it can after about a third of these. */
const MAX_PASSES = 60;
const MAX_STALL_MS = 120_000;

/** How far a `send` has got. It throws when a live one is getting nowhere. */
export class Progress {
  readonly #now: () => number;
  #files = { totalBytes: 0, remainingBytes: 0 };
  #mirrors = { totalBytes: 0, remainingBytes: 0 };
  #memory: MoveProgress['memory'];
  #lastAdvance: { readonly mark: string; readonly atMs: number } | undefined;

  constructor(memoryBytes: number, now = (): number => performance.now()) {
    this.#memory = { totalBytes: memoryBytes, remainingBytes: memoryBytes };
    this.#now = now;
  }

  get report(): MoveProgress {
    const totalBytes = this.#files.totalBytes + this.#mirrors.totalBytes;
    const remainingBytes = this.#files.remainingBytes + this.#mirrors.remainingBytes;
    return { memory: this.#memory, disk: { totalBytes, remainingBytes } };
  }

  expectFiles(bytes: number): void {
    this.#files = { totalBytes: bytes, remainingBytes: bytes };
  }

  noteFileBytes(bytes: number): void {
    this.#files.remainingBytes -= bytes;
  }

  noteMirrors(jobs: readonly JobInfo[]): void {
    const totalBytes = jobs.reduce((sum, job) => sum + job['total-progress'], 0);
    const copiedBytes = jobs.reduce((sum, job) => sum + job['current-progress'], 0);
    this.#mirrors = { totalBytes, remainingBytes: Math.max(0, totalBytes - copiedBytes) };
    this.#requireAdvance(`disks ${copiedBytes}`);
  }

  noteMemory({ status, ram }: MigrationInfo): void {
    this.#requireAdvance(`memory ${status} ${ram?.transferred}`);
    if (!ram) return;
    this.#memory = { totalBytes: ram.total, remainingBytes: ram.remaining };
    if (ram['dirty-sync-count'] > MAX_PASSES) {
      throw new Error(
        `After ${MAX_PASSES} passes, the guest still changes its memory faster than it can be copied.`,
      );
    }
  }

  #requireAdvance(mark: string): void {
    if (this.#lastAdvance?.mark !== mark) this.#lastAdvance = { mark, atMs: this.#now() };
    else if (this.#now() - this.#lastAdvance.atMs > MAX_STALL_MS) {
      throw new Error(`Nothing has reached the other host for ${MAX_STALL_MS / 1000} s.`);
    }
  }
}
