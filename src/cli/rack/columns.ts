import { headingIndex, isWithinTypos, keyOf, wordsOf } from '../tables/headings.ts';
import { BadValue } from '../tables/problems.ts';
import { isUnit, type Unit } from './sizes.ts';

/** People put any of these before the name of a BMC's setting. */
const BMC_WORDS = [
  'bmc',
  'ipmi',
  'redfish',
  'idrac',
  'drac',
  'ilo',
  'imm',
  'xcc',
  'oob',
  'mgmt',
  'management',
];

function ofBmc(spellings: string): string {
  return BMC_WORDS.flatMap((word) => spellings.split(',').map((spelling) => `${word} ${spelling}`)).join();
}

const USERNAMES = 'username, user, login, user id, account';
const PASSWORDS = 'password, pass, passwd, pwd, pw';
const CIPHER_SUITES = 'cipher suite, cipher';
const SYSTEMS = 'system id, system path';
const AUTHORITIES = 'ca, verify ca, ca file, ca path, ca cert, ca certificate, ca bundle';

const SPELLINGS = {
  name: 'name, node name, server name, machine name',
  driver: `driver, hardware type, ${ofBmc('driver, type, protocol')}`,
  address: ofBmc('address, addr, ip, ip address, host, hostname, url'),
  port: ofBmc('port'),
  username: `${USERNAMES}, ${ofBmc(USERNAMES)}`,
  password: `${PASSWORDS}, ${ofBmc(PASSWORDS)}`,
  cipherSuite: `${CIPHER_SUITES}, ${ofBmc(CIPHER_SUITES)}`,
  system: `${SYSTEMS}, ${ofBmc(`${SYSTEMS}, system`)}`,
  ca: `${AUTHORITIES}, ${ofBmc(AUTHORITIES)}`,
  resourceClass: 'resource class, class, node class',
  mac: 'mac, macs, mac address, mac addresses, mac addr, pxe mac, pxe mac address, boot mac, hwaddr',
  physicalNetwork: 'physical network, physical networks, physnet',
  switch: 'switch, switches, switch name, switch info',
  switchPort: 'switch port, switch ports, switch port id, switch interface, port id',
  bootMode: 'boot mode',
  rootDevice: 'root device, root device hint, root device hints, boot disk, install disk',
  traits: 'traits, trait',
  owner: 'owner, owner project',
  cpus: 'cpus, cores, cpu count, cpu cores, vcpus',
  memory: 'memory, ram, mem, memory size',
  disk: 'disk size, local gb',
  architecture: 'cpu arch, arch, architecture',
} as const;

export type Meaning = keyof typeof SPELLINGS;

const VAGUE_SPELLINGS = {
  name: 'node, hostname, host, server, machine',
  driver: 'type, protocol',
  address: `address, ip, ip address, url, ${BMC_WORDS.join()}`,
  port: 'port',
  system: 'system',
  resourceClass: 'flavor, flavour',
  mac: 'nic, nics, eth',
  bootMode: 'boot, firmware',
  rootDevice: 'root disk',
  cpus: 'cpu',
  disk: 'disk, storage',
} as const satisfies Partial<Record<Meaning, string>>;

const EXACT = headingIndex<Meaning>(SPELLINGS);
const VAGUE = headingIndex<Meaning>(VAGUE_SPELLINGS);
const SPELLING_BY_KEY = new Map(
  Object.values(SPELLINGS)
    .flatMap((list) => list.split(','))
    .map((spelling) => [keyOf(spelling), wordsOf(spelling).join(' ')]),
);
const OF_NICS: readonly Meaning[] = ['mac', 'physicalNetwork', 'switch', 'switchPort'];
const SECRET_WORD = /^(pass|pw|pwd|psw|pswd|secrets?|token|creds?|credentials?)\d*$|passw|passphr|passco|pwd/;
/** Real words that are one letter away from a column's name. */
const NO_TYPOS = ['drives', 'codes', 'logic', 'trains'];
/** In Ironic these do something, which a property of the same name would not. */
const IRONIC_FIELDS = new RegExp(
  '^(automated_clean|maintenance|lessee|protected|retired|conductor_group|pxe_enabled|uuid|instance_uuid|' +
    '(bios|boot|console|deploy|inspect|management|network|power|raid|rescue|storage|vendor)_interface|' +
    'deploy_(kernel|ramdisk))$|^driver_info_',
);
const DRIVER_SETTING = /^(ipmi|redfish)_/;
const PROPERTY_PREFIX = /^propert(y|ies)\s*[:./]\s*(?=\S)/i;

export interface KnownColumn {
  readonly meaning: Meaning;
  /** The number in a heading such as `MAC 2`. */
  readonly nic?: number | undefined;
  /** The one in a heading such as `RAM (GB)`. */
  readonly unit?: Unit | undefined;
  /** The heading might as well mean something else. */
  readonly isVague: boolean;
}

export type Column = KnownColumn | { readonly meaning: 'property'; readonly key: string };

function lookUp(key: string): KnownColumn | undefined {
  const meaning = EXACT.get(key) ?? VAGUE.get(key);
  return meaning && { meaning, isVague: !EXACT.has(key) };
}

function sizeColumn(words: readonly string[]): KnownColumn | undefined {
  const unit = words.at(-1) ?? '';
  if (!isUnit(unit)) return undefined;
  const meaning = lookUp(keyOf(words.slice(0, -1).join(' ').replace(/ in$/, '')))?.meaning;
  return meaning === 'memory' || meaning === 'disk' ? { meaning, unit, isVague: false } : undefined;
}

function nicColumn(key: string): KnownColumn | undefined {
  const [number, ...others] = key.match(/\d+/g) ?? [];
  const bare = key.replace(/\d+/, '');
  const column = lookUp(bare) ?? lookUp(bare.replace(/^(nic|eth|eno|port)|(nic|eth)$/, ''));
  if (!column || !OF_NICS.includes(column.meaning) || others.length > 0) return undefined;
  return { ...column, nic: number === undefined ? undefined : Number(number) };
}

export function knownColumn(heading: string): KnownColumn | undefined {
  const key = keyOf(heading);
  const words = wordsOf(heading.replace(/(?<=[a-z])([mgt]i?b)$/i, ' $1'));
  if (key === 'localgb') return { meaning: 'disk', unit: 'gb', isVague: false };
  return lookUp(key) ?? sizeColumn(words) ?? nicColumn(key);
}

export function looksSecret(heading: string): boolean {
  const words = [...wordsOf(heading), keyOf(heading), keyOf(heading).slice(-'password'.length)];
  return words.some((word) => SECRET_WORD.test(word) || isWithinTypos(word, 'password', 2));
}

export function propertyColumn(heading: string): Column {
  if (looksSecret(heading)) {
    const remedy = 'Name it "password" if it is the BMC\'s, or else remove it';
    throw new BadValue(`looks like a password, and properties are not secret. ${remedy}`);
  }
  return { meaning: 'property', key: wordsOf(heading).join('_') };
}

function intendedSpelling(key: string): string | undefined {
  if (key.length < 4 || NO_TYPOS.includes(key)) return undefined;
  const isClose = (meant: string): boolean =>
    meant.length >= 5 && meant[0] === key[0] && isWithinTypos(key, meant, meant.length >= 12 ? 2 : 1);
  return [...SPELLING_BY_KEY].find(([meant]) => isClose(meant))?.[1];
}

/** Refuses a heading that is probably a slip, as its values would quietly become properties. */
export function columnOf(heading: string): Column {
  if (PROPERTY_PREFIX.test(heading)) return propertyColumn(heading.replace(PROPERTY_PREFIX, ''));
  const known = knownColumn(heading);
  if (known) return known;
  const property = propertyColumn(heading);
  const orKeep = `or write "property:${heading}" to keep it as one`;
  const intended = intendedSpelling(keyOf(heading));
  if (intended !== undefined) throw new BadValue(`is close to "${intended}". Correct it, ${orKeep}`);
  if (IRONIC_FIELDS.test(wordsOf(heading).join('_')) || DRIVER_SETTING.test(heading)) {
    throw new BadValue(`is a setting that an import does not make. Set it through the API, ${orKeep}`);
  }
  return property;
}

export function mentionsBmc(heading: string): boolean {
  return wordsOf(heading).some((word) => BMC_WORDS.includes(word));
}

/** Equal for two columns that say the same thing. */
export function slotOf(column: Column): string {
  return column.meaning === 'property' ? `property ${column.key}` : `${column.meaning} ${column.nic ?? ''}`;
}
