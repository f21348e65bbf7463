import { randomBytes } from 'node:crypto';
import { check } from '../tasks.js';

const IMAGES = '/image/v2/images';
const SIZE_BYTES = 2 ** 16;

/** An image that is made, uploaded and deleted. */
export class Image {
  name = 'image';
  /** The blank start keeps chance from making it look like another format. */
  #bytes = Buffer.concat([Buffer.alloc(2 ** 16), randomBytes(SIZE_BYTES)]);

  constructor(session) {
    this.session = session;
  }

  async settled() {
    const { images } = await this.session.until(
      () => this.session.get(`${IMAGES}?name=${this.name}`),
      (list) => list.images.every(({ status }) => status !== 'saving'),
    );
    check(images.length <= 1, 'one request made two images');
    return images.map(({ id, status }) => ({ id, status }))[0] ?? null;
  }

  moves(image) {
    const move = (name, request, isDone) => ({ name, send: () => this.session.send(...request), isDone });
    if (image === null) {
      const fields = { name: this.name, disk_format: 'raw', container_format: 'bare' };
      return [move('image create', ['POST', IMAGES, fields], (after) => after?.status === 'queued')];
    }
    const path = `${IMAGES}/${image.id}`;
    const removal = { ...move('image delete', ['DELETE', path], (after) => after === null), clears: true };
    const upload = move(
      'image upload',
      ['PUT', `${path}/file`, this.#bytes],
      (after) => after?.status === 'active',
    );
    return image.status === 'queued' ? [upload, upload, upload, removal] : [removal];
  }

  async compareHardware(image) {
    if (image?.status !== 'active') return;
    const { bytes } = await this.session.insist('GET', `${IMAGES}/${image.id}/file`);
    check(bytes.equals(this.#bytes), 'the download differs from the upload');
  }
}
