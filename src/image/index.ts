import { STATUS_CODES } from 'node:http';
import type { Api, ApiError, Platform } from '../platform/index.ts';
import { bootImages } from './boot.ts';
import type { BootImages } from './boot-images.ts';
import { Downloads } from './data/downloads.ts';
import { ImageFiles } from './data/files.ts';
import { dataRoutes } from './data/routes.ts';
import { Uploads } from './data/uploads.ts';
import { discoveryRoutes } from './discovery.ts';
import { Catalog } from './images/catalog.ts';
import { imageRoutes } from './images/routes.ts';
import { leftOutRoutes } from './left-out.ts';
import { Members } from './members/members.ts';
import { memberRoutes } from './members/routes.ts';
import { schemaRoutes } from './published-schemas.ts';
import { imageRecords } from './records.ts';
import { Snapshots } from './snapshots.ts';

export type { BootImage, BootImages } from './boot-images.ts';
export { IMAGES_DIR } from './data/files.ts';
export type { Image } from './images/image.ts';
export { imageMigrations } from './schema.ts';
export { imageFileNames } from './stored-files.ts';

export interface Images {
  readonly api: Api;
  readonly boot: BootImages;
  /** Cleans up after a crash. Call it before serving. */
  start(): Promise<void>;
}

/** Nested, because the `glance` client crashes on JSON with a message at the top level. */
function renderError({ status, message }: ApiError): object {
  const title = STATUS_CODES[status];
  return { error: { message, code: `${status} ${title}`, title } };
}

export function createImages(platform: Platform): Images {
  const files = new ImageFiles(platform);
  const uploads = new Uploads(platform, files);
  const catalog = new Catalog(platform, uploads);
  const routes = [
    ...discoveryRoutes,
    ...schemaRoutes,
    ...imageRoutes(catalog),
    ...dataRoutes(uploads, new Downloads(platform.db, files)),
    ...memberRoutes(new Members(platform)),
    ...leftOutRoutes(catalog),
  ];
  return {
    api: { prefix: '/image', renderError, routes },
    boot: bootImages(platform.db, files, imageRecords(catalog), new Snapshots(platform, uploads)),
    start: () => uploads.recover(),
  };
}
