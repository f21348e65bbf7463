import { isIPv4, isIPv6 } from 'node:net';
import { headingIndex, keyOf, wordsOf } from '../tables/headings.ts';
import { BadValue } from '../tables/problems.ts';
import { wholeNumber } from './sizes.ts';

export const LAST_PORT = 65_535;

const DRIVERS = headingIndex({
  ipmi: 'ipmi, ipmitool, ipmi 2.0, lanplus',
  redfish: 'redfish',
  'fake-hardware': 'fake-hardware, fake',
});
const BOOT_MODES = headingIndex({ uefi: 'uefi, efi', bios: 'bios, legacy, legacy bios' });
const ADDRESS = /^(?:([a-z+]+):\/\/)?(\[[0-9a-f:.]+\]|[a-z0-9_][a-z0-9_.-]*)(?::(\d+))?(\/\S*)?$/i;
const SCHEMES = ['https', 'redfish', 'redfish+https', 'ipmi'];
const MAC_FORMS = [
  /^[0-9a-f]{2}([:.\s-][0-9a-f]{2}){5}$/,
  /^[0-9a-f]{4}([.\s-][0-9a-f]{4}){2}$/,
  /^[0-9a-f]{6}-?[0-9a-f]{6}$/,
];

function oneOf<Choice extends string>(choices: ReadonlyMap<string, Choice>, text: string): Choice {
  const choice = choices.get(keyOf(text));
  if (choice) return choice;
  throw new BadValue(`is not one of ${[...new Set(choices.values())].join(', ')}`);
}

export function driverIn(text: string): string {
  return oneOf(DRIVERS, text);
}

export function bootModeIn(text: string): 'uefi' | 'bios' {
  return oneOf(BOOT_MODES, text);
}

export function oneLine(text: string): string {
  if (/[\n\r]/.test(text)) throw new BadValue('runs over more than one line');
  return text;
}

export function nameIn(text: string): string {
  if (/^[\w.~-]+$/.test(text)) return text;
  throw new BadValue('may have only letters, digits and the marks - . _ ~');
}

/** The ledger makes an underscore of anything else, which would merge classes or split one. */
export function classIn(text: string): string {
  if (/^[a-z\d]([\w .+-]*[a-z\d])?$/i.test(text)) return text;
  throw new BadValue('may have only the letters A to Z and digits, with spaces or - . _ + between them');
}

export function passwordIn(text: string): string {
  if (isPlaceholder(text))
    throw new BadValue('may or may not stand for no password. Leave it empty for none');
  if (!/^([0-9a-f]{2}[:-]){5}[0-9a-f]{2}$/i.test(text)) return oneLine(text);
  throw new BadValue('holds a MAC address, so a cell before it is probably missing');
}

/** Spaces do not separate, as a switch's port may have one in its name. */
export function listIn(text: string): string[] {
  return text
    .split(/[,;|\n]/)
    .map((item) => item.trim())
    .filter((item) => item !== '');
}

export function traitsIn(text: string): string[] {
  const traits = listIn(text).flatMap((item) => item.split(/\s+/));
  return [...new Set(traits.map((trait) => wordsOf(trait).join('_').toUpperCase()))];
}

function macIn(text: string): string | undefined {
  // Some tools print an octet without its leading zero.
  const padded = text.split(':').length === 6 ? text.replace(/\b([0-9a-f])\b/g, '0$1') : text;
  if (!MAC_FORMS.some((form) => form.test(padded))) return undefined;
  return padded.replace(/[^0-9a-f]/g, '').replace(/..(?!$)/g, '$&:');
}

export function isMac(text: string): boolean {
  return macIn(text.toLowerCase()) !== undefined;
}

/** Host names are left out, as any word is one. */
export function isAddress(text: string): boolean {
  return isIPv4(text.replace(/:\d+$/, '')) || isIPv6(text) || /^https:\/\//i.test(text);
}

/** What people type where they have no value. */
export function isPlaceholder(text: string): boolean {
  return /^(\p{Dash}+|n\/a)$/iu.test(text);
}

export function macsIn(text: string): string[] {
  const lower = text.toLowerCase().replace(/\p{Dash}/gu, '-');
  if (/^(\d[.,]?\d*e\+\d+|\d{1,11})$/.test(lower)) {
    throw new BadValue('is a number, which a spreadsheet may have made of a MAC. Type it again, with colons');
  }
  const items = listIn(lower.replaceAll('/', ',')).flatMap((item) =>
    macIn(item) ? [item] : item.split(/\s+/),
  );
  return items.map((item) => {
    const mac = macIn(item);
    if (mac) return mac;
    // Anything less like a MAC might be a password in the wrong column.
    const shown = /^(\w{1,3}[:-]){3,}\w*$|^(\w{3,5}\.){2}\w+$/.test(item) ? `has '${item}', which is` : 'is';
    throw new BadValue(`${shown} not a MAC address such as 52:54:00:12:34:56`);
  });
}

export interface BmcAddress {
  readonly host: string;
  /** The one that the address implies. */
  readonly driver?: string | undefined;
  readonly port?: number | undefined;
  readonly system?: string | undefined;
}

export function bmcAddressIn(text: string): BmcAddress {
  if (isIPv6(text)) return { host: text.toLowerCase() };
  if (text.includes('@'))
    throw new BadValue('holds a login. Give the username and the password their own columns');
  const [, typedScheme, typedHost = '', port, path = ''] = ADDRESS.exec(text) ?? [];
  const scheme = typedScheme?.toLowerCase();
  const host = typedHost.toLowerCase().replace(/^\[|\]$/g, '');
  const isBadNumber = /^[\d.]*$/.test(host) ? !isIPv4(host) : host.includes(':') && !isIPv6(host);
  if (isBadNumber) throw new BadValue('is not a host name, an IP address or an https:// address');
  if (scheme && !SCHEMES.includes(scheme)) throw new BadValue('must start with https:// if it is a URL');
  const system = /^\/redfish\/v1\/systems\/[^/]+/i.exec(path)?.[0];
  if (!system && !/^(\/redfish(\/v1)?)?\/?$/i.test(path)) {
    throw new BadValue('has a path, which is not that of a Redfish system');
  }
  const driver = scheme && (scheme === 'ipmi' ? 'ipmi' : 'redfish');
  return { host, driver, system, port: port === undefined ? undefined : wholeNumber(port, 1, LAST_PORT) };
}

/** From JSON, or from a list of `key=value` or `key:value`. */
export function pairsIn(text: string): [string, string][] {
  if (text.startsWith('{')) {
    try {
      return Object.entries(JSON.parse(text)).map(([key, value]) => [key, String(value)]);
    } catch {
      throw new BadValue('is not valid JSON');
    }
  }
  return listIn(text).map((item) => {
    const [, key, value] = /^([\w -]+?)\s*[=:]\s*(.+)$/.exec(item) ?? [];
    if (key === undefined || value === undefined) throw new BadValue('is not a list of key=value');
    return [key, value];
  });
}

function hintValue(hint: string, text: string): unknown {
  if (hint === 'size' && /^\d+$/.test(text)) return Number(text);
  if (hint === 'rotational' && /^(true|false)$/i.test(text)) return text.toLowerCase() === 'true';
  return text;
}

export function rootDeviceIn(text: string): Record<string, unknown> {
  if (text.startsWith('/dev/disk/by-path/')) return { by_path: text };
  if (/^\/dev\/\w+$/.test(text)) return { name: text };
  if (/^([shv]d[a-z]+|nvme\d+n\d+)$/i.test(text)) return { name: `/dev/${text.toLowerCase()}` };
  if (text.startsWith('/') || !/[=:]/.test(text)) {
    throw new BadValue('is neither a device such as /dev/sda nor hints such as serial=S4EV1234');
  }
  const hints = pairsIn(text).map(([key, value]) => [wordsOf(key).join('_'), value] as const);
  return Object.fromEntries(hints.map(([hint, value]) => [hint, hintValue(hint, value)]));
}
