import { constants } from 'node:fs';
import { appendFile, type FileHandle, open, readFile, rm, stat } from 'node:fs/promises';
import path from 'node:path';
import { replaceFile, unlessMissing } from '../../files.ts';
import { identify, type ProcessIdentity } from '../../process.ts';
import { FIRST_INHERITED_FD, run, spawnDetached } from '../../programs.ts';
import type { QmpClient } from '../qmp.ts';

/** The size of a reply. The file is cut back to it on reaching twice as much. */
export const CONSOLE_BYTES = 256 * 1024;

/** Where the QEMUs of earlier agents, which have no keeper, hold their output. */
const RING_BUFFER = 'console';

/** It reads on through a full disk, as the guest would otherwise stall, and rests so that bytes come in batches. */
const KEEP_LOG = `
  open(my $input, '<&=', ${FIRST_INHERITED_FD}) or die "$!\\n";
  my $file = "/proc/self/fd/${FIRST_INHERITED_FD + 1}/$ARGV[0]";
  umask 077;
  while (sysread($input, my $bytes, 65536)) {
    open(my $log, '+>>', $file) or next;
    syswrite($log, $bytes);
    if (-s $log > 2 * ${CONSOLE_BYTES}) {
      sysseek($log, -${CONSOLE_BYTES}, 2);
      sysread($log, $bytes, ${CONSOLE_BYTES});
      my $draft;
      open($draft, '>', "$file.new") and syswrite($draft, $bytes) and rename("$file.new", $file) or truncate($log, 0);
    }
    select(undef, undef, undef, 0.01);
  }
`;

export interface LogKeeper {
  /** For QEMU to write to. The keeper ends when its last copy closes. */
  readonly input: FileHandle;
  readonly process: ProcessIdentity;
}

/**
 * A guest's serial output. A small process of its own takes it from QEMU and keeps the end of it in a file; so none
 * is lost and the guest cannot fill the disk, even while there is no agent.
 */
export class ConsoleLog {
  readonly #file: string;
  #lastCollection: Promise<void> = Promise.resolve();

  constructor(file: string) {
    this.#file = file;
  }

  async startKeeper(): Promise<LogKeeper> {
    const fifo = `${this.#file}.fifo`;
    await rm(fifo, { force: true });
    await run('mkfifo', ['--mode=600', fifo]);
    const ours: FileHandle[] = [];
    const hold = async (file: string, flags: number): Promise<number> => {
      const handle = await open(file, flags);
      ours.push(handle);
      return handle.fd;
    };
    try {
      // With both directions open, neither of the next two waits for the other.
      await hold(fifo, constants.O_RDWR);
      const fds = [await hold(fifo, constants.O_RDONLY), await hold(path.dirname(fifo), constants.O_RDONLY)];
      const keeper = spawnDetached('perl', ['-e', KEEP_LOG, '--', path.basename(this.#file)], { fds });
      const { pid } = keeper.on('error', () => undefined);
      const process = pid === undefined ? undefined : identify(pid);
      if (!process) throw new Error('Cannot start the keeper of the console log.');
      return { input: await open(fifo, constants.O_WRONLY), process };
    } finally {
      await Promise.all(ours.map((handle) => handle.close()));
      await rm(fifo, { force: true });
    }
  }

  /** Empties the ring buffer of a QEMU that has no keeper. Collections run in turn, to keep the output in order. */
  collect(monitor: Pick<QmpClient, 'execute'>): Promise<void> {
    const collection = this.#lastCollection.then(async () => {
      const request = { device: RING_BUFFER, size: CONSOLE_BYTES, format: 'base64' } as const;
      const output = await monitor.execute('ringbuf-read', request);
      if (output !== '') await this.append(Buffer.from(output, 'base64'));
    });
    this.#lastCollection = collection.catch(() => {});
    return collection;
  }

  async read(): Promise<string> {
    return (await this.#tail()).toString();
  }

  async append(output: Buffer): Promise<void> {
    await appendFile(this.#file, output, { mode: 0o600 });
    const { size } = await stat(this.#file);
    if (size > 2 * CONSOLE_BYTES) await replaceFile(this.#file, await this.#tail());
  }

  async #tail(): Promise<Buffer> {
    const contents = await unlessMissing(readFile(this.#file));
    return contents?.subarray(-CONSOLE_BYTES) ?? Buffer.alloc(0);
  }
}
