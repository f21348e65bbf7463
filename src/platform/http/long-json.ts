import { Readable } from 'node:stream';
import { Reply } from './api.ts';

/** Small enough that encoding one never holds up the event loop. */
const CHUNK_LENGTH = 1024 * 1024;

/** JSON that is written piece by piece, where one call of `JSON.stringify` would take too long. */
export class LongJson {
  readonly #chunks: Buffer[] = [];
  #pending = '';
  #length = 0;
  readonly #encoding: 'ascii' | 'utf8';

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
    if (this.#pending.length >= CHUNK_LENGTH) this.#flush();
  }

  reply(headers: Readonly<Record<string, string>>): Reply {
    this.#flush();
    const chunks = this.#chunks;
    const body = chunks.length === 1 ? chunks[0] : Readable.from(chunks);
    return new Reply({ headers: { ...headers, 'content-type': 'application/json' }, body });
  }

  #flush(): void {
    this.#chunks.push(Buffer.from(this.#pending, this.#encoding));
    this.#pending = '';
  }
}
