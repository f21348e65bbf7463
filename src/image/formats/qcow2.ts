// The layout is in QEMU's docs/interop/qcow2.rst. Every number is big-endian.
import { ApiError } from '../../platform/index.ts';
import type { Sample } from './detect.ts';

const OFFSETS = {
  version: 4,
  backingFile: 8,
  clusterBits: 20,
  virtualSize: 24,
  encryption: 32,
  l1Entries: 36,
  l1Table: 40,
  refcountTable: 48,
  incompatibleFeatures: 72,
  headerLength: 100,
};

const V2_HEADER_BYTES = 72;
const V3_HEADER_BYTES = 104;
const MIN_CLUSTER_BITS = 9;
const MAX_CLUSTER_BITS = 21;
const TABLE_ENTRY_BYTES = 8;
const MAX_VIRTUAL_TIB = 64;

const FEATURES = { dirty: 1n, corrupt: 2n, dataFile: 4n, compressionType: 8n, extendedL2: 16n };
const HARMLESS_FEATURES = FEATURES.dirty | FEATURES.compressionType | FEATURES.extendedL2;

const EXTENSIONS = { end: 0, dataFile: 0x4441_5441, encryption: 0x0537_be77 };
const EXTENSION_HEADER_BYTES = 8;

interface Header {
  readonly clusterBytes: number;
  readonly features: bigint;
  readonly extensions: ReadonlySet<number>;
}

function refusal(reason: string): ApiError {
  return new ApiError(415, `The qcow2 image is refused: ${reason}.`);
}

/** Rounds above 2^53, which is far beyond every limit that the result is held to. */
function readUint64(bytes: Buffer, offset: number): number {
  return Number(bytes.readBigUInt64BE(offset));
}

function extensionTypes(firstCluster: Buffer, start: number): Set<number> {
  const types = new Set<number>();
  let offset = start;
  while (offset + EXTENSION_HEADER_BYTES <= firstCluster.length) {
    const type = firstCluster.readUInt32BE(offset);
    if (type === EXTENSIONS.end) return types;
    types.add(type);
    const paddedLength = Math.ceil(firstCluster.readUInt32BE(offset + 4) / 8) * 8;
    offset += EXTENSION_HEADER_BYTES + paddedLength;
  }
  if (offset !== firstCluster.length) throw refusal('its header runs past its first cluster');
  return types;
}

function readHeader(head: Buffer): Header {
  const version = head.readUInt32BE(OFFSETS.version);
  if (version !== 2 && version !== 3) throw refusal(`its version is ${version}, not 2 or 3`);

  const clusterBits = head.readUInt32BE(OFFSETS.clusterBits);
  if (clusterBits < MIN_CLUSTER_BITS || clusterBits > MAX_CLUSTER_BITS) {
    throw refusal('its cluster size is not between 512 bytes and 2 MiB');
  }
  const clusterBytes = 2 ** clusterBits;
  const firstCluster = head.subarray(0, clusterBytes);
  if (version === 2) {
    return { clusterBytes, features: 0n, extensions: extensionTypes(firstCluster, V2_HEADER_BYTES) };
  }

  const headerBytes = head.readUInt32BE(OFFSETS.headerLength);
  if (headerBytes < V3_HEADER_BYTES) throw refusal('its header is too short for version 3');
  const features = head.readBigUInt64BE(OFFSETS.incompatibleFeatures);
  return { clusterBytes, features, extensions: extensionTypes(firstCluster, headerBytes) };
}

function checkFeatures(head: Buffer, { features, extensions }: Header): void {
  if (features & FEATURES.dataFile || extensions.has(EXTENSIONS.dataFile)) {
    throw refusal('it names an external data file. Make it whole with qemu-img convert');
  }
  if (head.readUInt32BE(OFFSETS.encryption) !== 0 || extensions.has(EXTENSIONS.encryption)) {
    throw refusal('it is encrypted');
  }
  if (features & FEATURES.corrupt)
    throw refusal('it is marked corrupt. Repair it with qemu-img check -r all');
  if (features & ~HARMLESS_FEATURES) throw refusal('it needs incompatible features that Berth does not know');
}

function checkTables({ head, sizeBytes }: Sample, header: Header, virtualSizeBytes: number): void {
  const { clusterBytes, features } = header;
  const l2EntryBytes = features & FEATURES.extendedL2 ? 2 * TABLE_ENTRY_BYTES : TABLE_ENTRY_BYTES;
  const bytesPerL1Entry = (clusterBytes / l2EntryBytes) * clusterBytes;
  const l1Entries = head.readUInt32BE(OFFSETS.l1Entries);
  if (l1Entries * bytesPerL1Entry < virtualSizeBytes) {
    throw refusal('its L1 table is too small for its virtual size');
  }
  const l1End = readUint64(head, OFFSETS.l1Table) + l1Entries * TABLE_ENTRY_BYTES;
  if (l1End > sizeBytes || readUint64(head, OFFSETS.refcountTable) >= sizeBytes) {
    throw refusal('it is cut short, before the end of its tables');
  }
}

/** Returns the virtual size, unless a host could not safely open the image. */
export function inspectQcow2(sample: Sample): number {
  const { head } = sample;
  if (head.length < V3_HEADER_BYTES) throw refusal('it is cut short, inside its header');
  // A host would open the named file, and show it to the guest.
  if (readUint64(head, OFFSETS.backingFile) !== 0) {
    throw refusal('it names a backing file. Make it whole with qemu-img convert');
  }
  const header = readHeader(head);
  checkFeatures(head, header);

  const virtualSizeBytes = readUint64(head, OFFSETS.virtualSize);
  if (virtualSizeBytes > MAX_VIRTUAL_TIB * 2 ** 40) {
    throw refusal(`its virtual size is over ${MAX_VIRTUAL_TIB} TiB`);
  }
  checkTables(sample, header, virtualSizeBytes);
  return virtualSizeBytes;
}
