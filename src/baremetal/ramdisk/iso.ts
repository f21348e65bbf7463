const SECTOR_BYTES = 2048;
const OPENSTACK = 'OPENSTACK';
const LATEST = 'LATEST';
const [SELF, PARENT] = ['\x00', '\x01'];

/** Where the fixed parts lie, in sectors. The files follow them. */
const AT = {
  descriptor: 16,
  terminator: 17,
  littlePathTable: 18,
  bigPathTable: 19,
  root: 20,
  openstack: 21,
  latest: 22,
  files: 23,
} as const;

/** Readers that look ahead fail on a volume that ends with its last file. */
const PADDING_SECTORS = 150;

/** ISO 9660 writes most numbers twice, once in each byte order. */
function bothOrders(value: number, bytes: 2 | 4): Buffer {
  const field = Buffer.alloc(bytes * 2);
  field.writeUIntLE(value, 0, bytes);
  field.writeUIntBE(value, bytes, bytes);
  return field;
}

function evenLength(length: number): number {
  return length + (length % 2);
}

/** An entry of a directory. Without a size, it is a directory itself. */
function entry(name: string, sector: number, fileBytes?: number): Buffer {
  const record = Buffer.alloc(evenLength(33 + name.length));
  record[0] = record.length;
  bothOrders(sector, 4).copy(record, 2);
  bothOrders(fileBytes ?? SECTOR_BYTES, 4).copy(record, 10);
  const firstDayOf1970 = [70, 1, 1];
  record.set(firstDayOf1970, 18);
  record[25] = fileBytes === undefined ? 2 : 0;
  bothOrders(1, 2).copy(record, 28);
  record[32] = name.length;
  record.write(name, 33, 'latin1');
  return record;
}

function directory(sector: number, parent: number, entries: readonly Buffer[]): Buffer {
  return Buffer.concat([entry(SELF, sector), entry(PARENT, parent), ...entries]);
}

function pathTable(order: 'LE' | 'BE'): Buffer {
  const directories = [
    { name: SELF, sector: AT.root, parentNumber: 1 },
    { name: OPENSTACK, sector: AT.openstack, parentNumber: 1 },
    { name: LATEST, sector: AT.latest, parentNumber: 2 },
  ];
  const records = directories.map(({ name, sector, parentNumber }) => {
    const record = Buffer.alloc(evenLength(8 + name.length));
    record[0] = name.length;
    record[`writeUInt32${order}`](sector, 2);
    record[`writeUInt16${order}`](parentNumber, 6);
    record.write(name, 8, 'latin1');
    return record;
  });
  return Buffer.concat(records);
}

function volumeDescriptor(totalSectors: number): Buffer {
  const descriptor = Buffer.alloc(SECTOR_BYTES);
  descriptor.write('\x01CD001\x01', 'latin1');
  descriptor.fill(' ', 8, 72).write('config-2', 40);
  bothOrders(totalSectors, 4).copy(descriptor, 80);
  const [volumes, volumeNumber] = [bothOrders(1, 2), bothOrders(1, 2)];
  const sizes = [bothOrders(SECTOR_BYTES, 2), bothOrders(pathTable('LE').length, 4)];
  Buffer.concat([volumes, volumeNumber, ...sizes]).copy(descriptor, 120);
  descriptor.writeUInt32LE(AT.littlePathTable, 140);
  descriptor.writeUInt32BE(AT.bigPathTable, 148);
  entry(SELF, AT.root).copy(descriptor, 156);
  descriptor.fill(' ', 190, 813);
  const fourUnknownDates = `${'0'.repeat(16)}\x00`.repeat(4);
  descriptor.write(`${fourUnknownDates}\x01`, 813, 'latin1');
  return descriptor;
}

/** Systems show such a name in lower case, without its version and without a last dot. */
function storedName(name: string): string {
  return `${name.toUpperCase()}${name.includes('.') ? '' : '.'};1`;
}

/**
 * An ISO 9660 volume with the label `config-2`, and a few files in `openstack/latest`. Their names need no extension
 * of the format, so the control plane needs no program to make one.
 */
export function configDriveIso(files: Readonly<Record<string, Buffer>>): Buffer {
  let nextSector: number = AT.files;
  const placed = Object.entries(files)
    .toSorted(([a], [b]) => (a < b ? -1 : 1))
    .map(([name, bytes]) => {
      const sector = nextSector;
      nextSector += Math.ceil(bytes.length / SECTOR_BYTES);
      return { name, bytes, sector };
    });
  const entries = placed.map(({ name, bytes, sector }) => entry(storedName(name), sector, bytes.length));

  const totalSectors = nextSector + PADDING_SECTORS;
  const iso = Buffer.alloc(totalSectors * SECTOR_BYTES);
  const put = (sector: number, bytes: Buffer): void => iso.set(bytes, sector * SECTOR_BYTES);
  put(AT.descriptor, volumeDescriptor(totalSectors));
  put(AT.terminator, Buffer.from('\xffCD001\x01', 'latin1'));
  put(AT.littlePathTable, pathTable('LE'));
  put(AT.bigPathTable, pathTable('BE'));
  put(AT.root, directory(AT.root, AT.root, [entry(OPENSTACK, AT.openstack)]));
  put(AT.openstack, directory(AT.openstack, AT.root, [entry(LATEST, AT.latest)]));
  put(AT.latest, directory(AT.latest, AT.openstack, entries));
  for (const { sector, bytes } of placed) put(sector, bytes);
  return iso;
}
