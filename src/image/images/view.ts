import { isoSeconds, type Page, type RequestContext, withMarker } from '../../platform/index.ts';
import type { Image } from './image.ts';

export function imagePath(image: Image): string {
  return `/v2/images/${image.id}`;
}

export function imageView(image: Image): object {
  const { data } = image;
  return {
    ...Object.fromEntries(image.properties),
    id: image.id,
    name: image.name,
    status: image.status,
    owner: image.owner,
    visibility: image.visibility,
    protected: image.protected,
    os_hidden: image.hidden,
    disk_format: image.diskFormat,
    container_format: image.containerFormat,
    min_disk: image.minDiskGb,
    min_ram: image.minRamMb,
    size: data?.sizeBytes ?? null,
    virtual_size: data?.virtualSizeBytes ?? null,
    checksum: data?.md5 ?? null,
    os_hash_algo: data ? 'sha512' : null,
    os_hash_value: data?.sha512 ?? null,
    tags: image.tags,
    created_at: isoSeconds(image.createdAt),
    updated_at: isoSeconds(image.updatedAt),
    self: imagePath(image),
    file: `${imagePath(image)}/file`,
    schema: '/v2/schemas/image',
  };
}

/** Glance's links start below the endpoint, and clients put the endpoint in front. */
export function pageView(request: RequestContext, page: Page<Image>): object {
  const prefixLength = request.baseUrl.length - request.origin.length;
  const link = (marker?: string): string => withMarker(request.url, marker).slice(prefixLength);
  return {
    images: page.items.map(imageView),
    first: link(),
    ...(page.hasMore ? { next: link(page.items.at(-1)?.id) } : {}),
    schema: '/v2/schemas/images',
  };
}
