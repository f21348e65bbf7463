import type { Readable } from 'node:stream';
import { policy } from '../../identity/index.ts';
import { allows, type Caller, type Database, forbidden } from '../../platform/index.ts';
import { visibleImage } from '../images/access.ts';
import type { ImageData } from '../images/image.ts';
import type { ImageFiles } from './files.ts';
import type { ByteRange } from './range.ts';

interface Download {
  readonly data: ImageData;
  open(range: ByteRange | undefined): Promise<Readable>;
}

export class Downloads {
  readonly #db: Database;
  readonly #files: ImageFiles;

  constructor(db: Database, files: ImageFiles) {
    this.#db = db;
    this.#files = files;
  }

  /** Nothing, if the image has no data yet. */
  async find(caller: Caller, id: string): Promise<Download | undefined> {
    const { status, owner, data } = await this.#db.read((reader) => visibleImage(reader, caller, id));
    if (status === 'deactivated' && !allows(caller, policy.image.downloadDeactivated, { projectId: owner })) {
      throw forbidden(`Image ${id} is deactivated, so its data cannot be downloaded.`);
    }
    return data ? { data, open: (range) => this.#open(caller, id, range) } : undefined;
  }

  async #open(caller: Caller, id: string, range: ByteRange | undefined): Promise<Readable> {
    const stream = await this.#files.read(id, range);
    if (stream) return stream;
    // An image deleted a moment ago gives its 404 here. Otherwise the operator must hear of the loss.
    await this.#db.read((reader) => visibleImage(reader, caller, id));
    throw new Error(`The file of image ${id} is missing from the images directory.`);
  }
}
