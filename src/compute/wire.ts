import { isIPv4, isIPv6 } from 'node:net';
import { dictionary, invalidField, MAX_PAGE_SIZE, type RequestContext, Type } from '../platform/index.ts';

interface Link {
  readonly rel: 'self' | 'bookmark';
  readonly href: string;
}

export function bookmarkLinks(request: RequestContext, collection: string, id: string): Link[] {
  return [{ rel: 'bookmark', href: `${request.baseUrl}/${collection}/${encodeURIComponent(id)}` }];
}

export function resourceLinks(request: RequestContext, collection: string, id: string): Link[] {
  const href = `${request.baseUrl}/v2.1/${collection}/${encodeURIComponent(id)}`;
  return [{ rel: 'self', href }, ...bookmarkLinks(request, collection, id)];
}

/** Unlike the other APIs, Nova takes a limit of zero at its word. */
export function pageSize(limit: string | undefined): number {
  return Math.min(Number(limit ?? MAX_PAGE_SIZE), MAX_PAGE_SIZE);
}

/** A query whose unknown parameters are ignored before 2.75, as Nova does, and refused from then on. */
export function novaQuery<Fields extends Type.TProperties>(fields: Fields): Type.TObject<Fields> {
  return Type.Object(fields, { anyOf: [{ until: '2.74' }, { since: '2.75', additionalProperties: false }] });
}

/** No control characters or line breaks, and nothing beyond the Basic Multilingual Plane. */
const PRINTABLE = String.raw`[^\p{C}\p{Zl}\p{Zp}\u{10000}-\u{10FFFF}]`;

export function printableText(maxLength: number): Type.TString {
  return Type.String({ maxLength, pattern: `^${PRINTABLE}*$`, description: 'printable text' });
}

export const NAME = Type.String({
  minLength: 1,
  maxLength: 255,
  pattern: String.raw`^(?!\p{Zs})${PRINTABLE}*(?<!\p{Zs})$`,
  description: 'a name: printable characters, with no white space at either end',
});

/** A server's own host name, from 2.90. */
export const HOSTNAME = Type.String({
  pattern: '^[a-zA-Z0-9][a-zA-Z0-9-]{0,61}[a-zA-Z0-9]$',
  description: 'a host name: 2 to 63 letters, digits and hyphens, with no hyphen at either end',
});

export function checkAccessIps({
  accessIPv4,
  accessIPv6,
}: {
  accessIPv4?: string;
  accessIPv6?: string;
}): void {
  if (accessIPv4 !== undefined && !isIPv4(accessIPv4)) {
    throw invalidField('accessIPv4', `'${accessIPv4}' is not an IPv4 address`);
  }
  if (accessIPv6 !== undefined && !isIPv6(accessIPv6)) {
    throw invalidField('accessIPv6', `'${accessIPv6}' is not an IPv6 address`);
  }
}

export const DISK_CONFIG = Type.Enum(['AUTO', 'MANUAL']);

export const TAG = Type.String({
  minLength: 1,
  maxLength: 60,
  pattern: '^[^,/]*$',
  description: 'a tag: text with no comma or slash',
});

export const MOST_TAGS = 50;

export const TAGS = Type.Array(TAG, { maxItems: MOST_TAGS });

export const METADATA_KEY = Type.String({
  pattern: '^[a-zA-Z0-9_:. -]{1,255}$',
  description: 'a key: 1 to 255 letters, digits, spaces and any of _:.-',
});

export const METADATA_VALUE = Type.String({ maxLength: 255 });

export const METADATA = dictionary(METADATA_VALUE, { propertyNames: METADATA_KEY });

const MAX_INTEGER = 2 ** 31 - 1;

/** A pattern for 0 to `maximum`: a shorter number, one that first differs by a lower digit, or itself. */
function digitsUpTo(maximum: number): string {
  const digits = String(maximum);
  const choices = [`[0-9]{1,${digits.length - 1}}`, digits];
  for (const [index, digit] of [...digits].entries()) {
    if (digit === '0') continue;
    choices.push(`${digits.slice(0, index)}[0-${Number(digit) - 1}][0-9]{${digits.length - index - 1}}`);
  }
  return `0*(${choices.join('|')})`;
}

/** Nova takes a 32-bit integer as a number or as its digits. Either is safe to pass to `Number`. */
function integerFrom(minimum: number, pattern: string): Type.TUnion<[Type.TInteger, Type.TString]> {
  return Type.Union([
    Type.Integer({ minimum, maximum: MAX_INTEGER }),
    Type.String({ pattern: `^(${pattern})$`, description: `an integer from ${minimum} to ${MAX_INTEGER}` }),
  ]);
}

const DIGITS = digitsUpTo(MAX_INTEGER);

export const positiveInteger = integerFrom(1, `(?!0+$)${DIGITS}`);
export const nonNegativeInteger = integerFrom(0, DIGITS);
export const integerOrUnlimited = integerFrom(-1, `-1|${DIGITS}`);

const YES = [true, 'True', 'TRUE', 'true', '1', 'ON', 'On', 'on', 'YES', 'Yes', 'yes'];
const NO = [false, 'False', 'FALSE', 'false', '0', 'OFF', 'Off', 'off', 'NO', 'No', 'no'];

/** Read it with `parseBoolean`. */
export const booleanLike = Type.Unsafe<boolean | string>({ enum: [...YES, ...NO] });

/** Nova shows an IPv6 address in its shortest form. */
export function shortIpv6(address: string): string {
  const url = `http://[${address}]`;
  return URL.canParse(url) ? new URL(url).hostname.slice(1, -1) : address;
}
