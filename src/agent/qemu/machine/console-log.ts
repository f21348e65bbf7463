import { appendFile, readFile, stat } from 'node:fs/promises';
import { replaceFile, unlessMissing } from '../../files.ts';
import type { QmpClient } from '../qmp.ts';

export const CONSOLE_DEVICE = 'console';
/** The size of QEMU's ring buffer and of a reply. The file is cut back to it on reaching twice as much. */
export const CONSOLE_BYTES = 256 * 1024;

/**
 * A guest's serial output. QEMU keeps it in a ring buffer, which the agent empties into a file; so a
 * guest cannot fill the disk, even while there is no agent.
 */
export class ConsoleLog {
  readonly #file: string;
  #lastCollection: Promise<void> = Promise.resolve();

  constructor(file: string) {
    this.#file = file;
  }

  /** Collections run in turn, to keep the output in order. */
  collect(monitor: Pick<QmpClient, 'execute'>): Promise<void> {
    const collection = this.#lastCollection.then(async () => {
      const request = { device: CONSOLE_DEVICE, size: CONSOLE_BYTES, format: 'base64' } as const;
      const output = await monitor.execute('ringbuf-read', request);
      if (output !== '') await this.#append(Buffer.from(output, 'base64'));
    });
    this.#lastCollection = collection.catch(() => {});
    return collection;
  }

  async read(): Promise<string> {
    return (await this.#tail()).toString();
  }

  async #append(output: Buffer): Promise<void> {
    await appendFile(this.#file, output, { mode: 0o600 });
    const { size } = await stat(this.#file);
    if (size > 2 * CONSOLE_BYTES) await replaceFile(this.#file, await this.#tail());
  }

  async #tail(): Promise<Buffer> {
    const contents = await unlessMissing(readFile(this.#file));
    return contents?.subarray(-CONSOLE_BYTES) ?? Buffer.alloc(0);
  }
}
