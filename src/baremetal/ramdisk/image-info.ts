import type { BootImage } from '../../image/index.ts';
import { badRequest } from '../../platform/index.ts';
import type { Json, Node } from '../nodes/node.ts';
import { isWebUrl } from './web-url.ts';

const DIGITS_BY_ALGORITHM: Readonly<Record<string, number>> = { md5: 32, sha256: 64, sha512: 128 };
const PARTITION_SIZES = ['swap_mb', 'ephemeral_gb'];

function refusePartitions({ instance_info: info, deployment }: Node): void {
  const properties = deployment?.image?.properties ?? {};
  const isPartitionImage =
    info.image_type === 'partition' ||
    properties.img_type === 'partition' ||
    Boolean(info.kernel || info.ramdisk || properties.kernel_id || properties.ramdisk_id);
  if (isPartitionImage)
    throw badRequest('Berth writes only whole-disk images, and this is a partition image.');

  const partition = PARTITION_SIZES.find((field) => Number(info[field] ?? 0) !== 0);
  if (partition) throw badRequest(`instance_info.${partition} cannot be used with a whole-disk image.`);
}

function hashOf(field: string, value: unknown, algorithms: readonly string[]): Json {
  const isHex = typeof value === 'string' && /^[0-9a-f]+$/i.test(value);
  const algorithm = algorithms.find((name) => isHex && value.length === DIGITS_BY_ALGORITHM[name]);
  if (!algorithm) {
    throw badRequest(`instance_info.${field} is not a checksum by ${algorithms.join(' or ')}.`);
  }
  return { os_hash_algo: algorithm, os_hash_value: String(value).toLowerCase() };
}

function checksumOf(info: Json): Json {
  const { image_os_hash_algo: algorithm, image_os_hash_value: value, image_checksum: checksum } = info;
  const algorithms = Object.keys(DIGITS_BY_ALGORITHM);
  if (algorithm || value) {
    if (typeof algorithm !== 'string' || !algorithms.includes(algorithm)) {
      throw badRequest(`instance_info.image_os_hash_algo must be one of ${algorithms.join(', ')}.`);
    }
    if (isWebUrl(value)) return { os_hash_algo: algorithm, os_hash_value: value };
    return hashOf('image_os_hash_value', value, [algorithm]);
  }
  if (!checksum) {
    throw badRequest(
      'An image from a URL needs instance_info.image_checksum, or image_os_hash_algo and image_os_hash_value.',
    );
  }
  return isWebUrl(checksum) ? { checksum } : hashOf('image_checksum', checksum, algorithms);
}

function fromTheWeb(info: Json): Json {
  const { image_source: url, image_disk_format: format } = info;
  if (!isWebUrl(url)) throw badRequest('instance_info.image_source must be an image or an http(s) URL.');
  if (format && format !== 'raw' && format !== 'qcow2') {
    throw badRequest('instance_info.image_disk_format must be raw or qcow2.');
  }
  // The agent makes a file name of the id.
  return { id: 'image', urls: [url], disk_format: format || undefined, ...checksumOf(info) };
}

function fromBerth({ id, format, sha512 }: BootImage, url: string): Json {
  return { id, urls: [url], disk_format: format, os_hash_algo: 'sha512', os_hash_value: sha512 };
}

/** Throws a 400 unless the ramdisk can write the node's image and check it. */
export function checkImage(node: Node): void {
  refusePartitions(node);
  if (!node.deployment?.image) fromTheWeb(node.instance_info);
}

/** What the agent is told of the image. `ownUrl` is where Berth serves one of its own. */
export function imageInfoOf(node: Node, ownUrl: string): Json {
  const image = node.deployment?.image;
  return {
    ...(image ? fromBerth(image, ownUrl) : fromTheWeb(node.instance_info)),
    node_uuid: node.id,
    image_type: 'whole-disk',
    container_format: 'bare',
    stream_raw_images: true,
  };
}
