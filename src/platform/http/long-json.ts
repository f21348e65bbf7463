import { Readable } from 'node:stream';
import { Reply } from './api.ts';

/** Longer text would be joined in freshly mapped memory, whose page faults cost more than all the rest. */
const TEXT_LENGTH = 16 * 1024;
const BLOCK_BYTES = 1024 * 1024;
const MAX_BYTES_OF_CHARACTER = 3;
const SPARE_BLOCKS = 8;

/** Blocks are used again, for the same reason. */
const spareBlocks: Buffer[] = [];

/** JSON that is written piece by piece, where one call of `JSON.stringify` would take too long. */
export class LongJson {
  readonly #encoding: 'ascii' | 'utf8';
  readonly #block = spareBlocks.pop() ?? Buffer.allocUnsafeSlow(BLOCK_BYTES);
  /** What no longer had room in the block. */
  readonly #earlier: Buffer[] = [];
  #filled = 0;
  #pending = '';
  #length = 0;

  /** `ascii` is quicker, for a writer that can vouch for it. */
  constructor(encoding: 'ascii' | 'utf8' = 'utf8') {
    this.#encoding = encoding;
  }

  get length(): number {
    return this.#length;
  }

  write(text: string): void {
    this.#pending += text;
    this.#length += text.length;
    if (this.#pending.length >= TEXT_LENGTH) this.#encodePending();
  }

  /** Nothing may be written after this. */
  reply(headers: Readonly<Record<string, string>>): Reply {
    this.#encodePending();
    const last = this.#block.subarray(0, this.#filled);
    return new Reply({
      headers: { ...headers, 'content-type': 'application/json' },
      body: this.#earlier.length === 0 ? last : Readable.from([...this.#earlier, last]),
      afterSending: () => {
        if (spareBlocks.length < SPARE_BLOCKS) spareBlocks.push(this.#block);
      },
    });
  }

  #encodePending(): void {
    const text = this.#pending;
    this.#pending = '';
    if (this.#filled + text.length * MAX_BYTES_OF_CHARACTER <= BLOCK_BYTES) {
      this.#filled += this.#block.write(text, this.#filled, this.#encoding);
    } else {
      this.#earlier.push(
        Buffer.from(this.#block.subarray(0, this.#filled)),
        Buffer.from(text, this.#encoding),
      );
      this.#filled = 0;
    }
  }
}
