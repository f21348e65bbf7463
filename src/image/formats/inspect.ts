import { ApiError } from '../../platform/index.ts';
import { DISK_FORMATS, type DiskFormat, type ImageData, type ImageSettings } from '../images/image.ts';
import { detectFormat, type Format, isCompressed, isPlainDisk, type Sample } from './detect.ts';
import { inspectQcow2 } from './qcow2.ts';

/** These have no signature of their own. They also carry kernels and ramdisks, which are often compressed. */
const UNSTRUCTURED: readonly (DiskFormat | null)[] = ['raw', 'ami', 'ari', 'aki'];

function matches(declared: DiskFormat | null, detected: Format): boolean {
  if (UNSTRUCTURED.includes(declared)) return isPlainDisk(detected) || isCompressed(detected);
  return declared === detected;
}

function remedy(detected: Format): string {
  if (isCompressed(detected)) return 'Decompress it first.';
  if (!DISK_FORMATS.some((format) => format === detected)) return 'Convert it to raw or qcow2 first.';
  return `Create the image with --disk-format ${detected}.`;
}

/** Refuses bytes that are not what the image declares, or that are unsafe to open as that. */
export function inspect(
  { diskFormat, containerFormat }: ImageSettings,
  sample: Sample,
): Pick<ImageData, 'detectedFormat' | 'virtualSizeBytes'> {
  if (containerFormat !== 'bare') return { detectedFormat: null, virtualSizeBytes: null };

  const detectedFormat = detectFormat(sample);
  if (!matches(diskFormat, detectedFormat)) {
    const mismatch = `The data is ${detectedFormat}, but the image's disk_format is ${diskFormat}.`;
    throw new ApiError(415, `${mismatch} ${remedy(detectedFormat)}`);
  }
  if (detectedFormat === 'qcow2') return { detectedFormat, virtualSizeBytes: inspectQcow2(sample) };
  return { detectedFormat, virtualSizeBytes: isPlainDisk(detectedFormat) ? sample.sizeBytes : null };
}
