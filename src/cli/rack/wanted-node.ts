import type { WantedBmc, WantedNode } from '../../baremetal/index.ts';
import { keyOf } from '../tables/headings.ts';
import { BadValue } from '../tables/problems.ts';
import type { EntryReader } from './entry-reader.ts';
import { nicsOf } from './nics.ts';
import { diskGb, memoryMb, wholeNumber } from './sizes.ts';
import {
  bmcAddressIn,
  bootModeIn,
  classIn,
  driverIn,
  isPlaceholder,
  LAST_PORT,
  nameIn,
  oneLine,
  pairsIn,
  passwordIn,
  rootDeviceIn,
  traitsIn,
} from './values.ts';

const LAST_CIPHER_SUITE = 17;
const ARCHITECTURES: ReadonlyMap<string, string> = new Map([
  ['x8664', 'x86_64'],
  ['amd64', 'x86_64'],
  ['x64', 'x86_64'],
  ['arm64', 'aarch64'],
]);

/** Something that both the address and a column of its own can give. */
function agreed<Value>(
  reader: EntryReader,
  what: string,
  inAddress?: Value,
  inColumn?: Value,
): Value | undefined {
  if (inAddress !== undefined && inColumn !== undefined && inAddress !== inColumn) {
    reader.complain(`The BMC address implies another ${what} than the one that is given.`);
  }
  return inColumn ?? inAddress;
}

function systemIn(text: string): string {
  return oneLine(text).includes('/') ? text.replace(/\/$/, '') : `/redfish/v1/Systems/${text}`;
}

function bmcOf(reader: EntryReader): { driver: string | undefined; bmc: WantedBmc } {
  const address = reader.read('address', bmcAddressIn);
  const named = reader.read('driver', driverIn);
  const isUnderRedfish = address && keyOf(reader.find('address')?.heading ?? '').startsWith('redfish');
  const driver = named === 'fake-hardware' ? named : agreed(reader, 'driver', address?.driver, named);
  const port = reader.read('port', (text) => wholeNumber(text, 1, LAST_PORT));
  const bmc = {
    host: address?.host,
    port: agreed(reader, 'port', address?.port, port),
    username: reader.read('username', oneLine),
    password: reader.read('password', passwordIn),
    cipher_suite: reader.read('cipherSuite', (text) => wholeNumber(text, 1, LAST_CIPHER_SUITE)),
    system: agreed(reader, 'system', address?.system, reader.read('system', systemIn)),
    ca: reader.read('ca', oneLine),
  };
  return { driver: driver ?? (isUnderRedfish ? 'redfish' : undefined), bmc };
}

function propertyValue(key: string, text: string, password: string | undefined): string {
  if (text === password?.trim()) throw new BadValue('holds the password, and properties are not secret');
  if (key !== 'capabilities') return text;
  return pairsIn(text)
    .map((pair) => pair.join(':'))
    .join();
}

function propertiesOf(reader: EntryReader, password: string | undefined): Record<string, unknown> {
  const extras = reader.entry.settings.flatMap((setting) => {
    const { column } = setting;
    const text = setting.text.trim();
    if (column.meaning !== 'property' || text === '' || isPlaceholder(text)) return [];
    return [[column.key, reader.attempt(setting, () => propertyValue(column.key, text, password))]];
  });
  const known = {
    cpus: reader.read('cpus', (text) => wholeNumber(text, 1)),
    memory_mb: reader.read('memory', (text, { unit }) => memoryMb(text, unit)),
    local_gb: reader.read('disk', (text, { unit }) => diskGb(text, unit)),
    cpu_arch: reader.read('architecture', (text) => ARCHITECTURES.get(keyOf(text)) ?? text.toLowerCase()),
    root_device: reader.read('rootDevice', rootDeviceIn),
  };
  return Object.fromEntries([...extras, ...Object.entries(known)].filter(([, value]) => value !== undefined));
}

/** A password under a heading in another language would be shown to everyone who can see the node. */
function checkForHiddenPassword(reader: EntryReader): void {
  const { settings, isPartial } = reader.entry;
  const isProperty = settings.some(({ column, text }) => column.meaning === 'property' && text !== '');
  const hasBmc = reader.find('username') ?? reader.find('address');
  if (!isProperty || isPartial || !hasBmc || reader.find('password')) return;
  reader.complain(
    'There is a BMC but no "password", which may be among the columns that become properties. ' +
      'Name it "password", or add an empty one.',
  );
}

/** Nothing if too much is wrong for the rest to be checked against the cloud. */
export function wantedNodeOf(reader: EntryReader): WantedNode | undefined {
  const name = reader.read('name', nameIn);
  if (name === undefined && !reader.failed.has('name')) reader.complain('The node has no name.');
  const { driver, bmc } = bmcOf(reader);
  const isBmcInDoubt = reader.entry.isPartial || [...reader.failed].some((meaning) => meaning !== 'name');
  checkForHiddenPassword(reader);
  const node = {
    line: reader.entry.line,
    ...(isBmcInDoubt ? { partial: true } : { driver, bmc }),
    resource_class: reader.read('resourceClass', classIn),
    owner: reader.read('owner', oneLine),
    traits: reader.read('traits', traitsIn),
    boot_mode: reader.read('bootMode', bootModeIn),
    properties: propertiesOf(reader, bmc.password),
    nics: nicsOf(reader),
  };
  return name === undefined ? undefined : { name, ...node };
}
