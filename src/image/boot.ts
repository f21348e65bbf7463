import { badRequest, type Database } from '../platform/index.ts';
import type { BootImage, BootImages } from './boot-images.ts';
import type { ImageFiles } from './data/files.ts';
import { isCompressed } from './formats/detect.ts';
import { viewerOf } from './images/access.ts';
import type { Image } from './images/image.ts';
import { findImage } from './images/store.ts';
import type { ImageRecords } from './records.ts';
import type { Snapshots } from './snapshots.ts';

function asBootImage(image: Image): BootImage {
  const { id, data, diskFormat, containerFormat } = image;
  if (image.status !== 'active' || !data) throw badRequest(`Image ${id} is not active.`);

  const unacceptable = `Image ${id} is unacceptable`;
  if (containerFormat !== 'bare' || (diskFormat !== 'raw' && diskFormat !== 'qcow2')) {
    const formats = `its disk_format is ${diskFormat} and its container_format is ${containerFormat}`;
    throw badRequest(`${unacceptable}: ${formats}. Berth boots only raw and qcow2, in the container bare.`);
  }
  if (data.sizeBytes === 0) throw badRequest(`${unacceptable}: its data is empty.`);
  if (isCompressed(data.detectedFormat)) {
    throw badRequest(`${unacceptable}: its data is ${data.detectedFormat}. Upload it decompressed.`);
  }
  return {
    id,
    format: diskFormat,
    sizeBytes: data.sizeBytes,
    sha512: data.sha512,
    virtualSizeBytes: data.virtualSizeBytes ?? data.sizeBytes,
    minDiskGb: image.minDiskGb,
    minRamMb: image.minRamMb,
    properties: Object.fromEntries(image.properties),
  };
}

export function bootImages(
  db: Database,
  files: ImageFiles,
  records: ImageRecords,
  snapshots: Snapshots,
): BootImages {
  return {
    records,
    snapshots,

    async resolve(reader, caller, imageId) {
      const image = await findImage(reader, imageId, viewerOf(caller));
      if (!image) throw badRequest(`Can not find requested image. Image ${imageId} could not be found.`);
      return asBootImage(image);
    },

    async resolveOwn(reader, imageId) {
      const image = await findImage(reader, imageId);
      return image && asBootImage(image);
    },

    async open(imageId) {
      const image = await db.read((reader) => findImage(reader, imageId));
      if (image?.status !== 'active' || !image.data) return undefined;
      const stream = await files.read(image.id);
      return stream && { stream, sizeBytes: image.data.sizeBytes };
    },
  };
}
