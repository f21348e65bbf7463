import { badRequest } from '../../platform/index.ts';
import { ADDRESS_BITS, blocksOf, formatBlock, type IpVersion, parseBlock, subtract } from '../ip.ts';
import { prefixesOf, type SubnetPoolRow } from './store.ts';

/** The addresses of a pool, and the sizes in which it gives them out. */
export type Space = Pick<
  SubnetPoolRow,
  'ip_version' | 'prefixes' | 'min_prefixlen' | 'default_prefixlen' | 'max_prefixlen'
>;

export interface SpaceRequest {
  readonly prefixes: readonly string[] | undefined;
  readonly minLength: number | undefined;
  readonly defaultLength: number | undefined;
  readonly maxLength: number | undefined;
}

const USUAL_MIN_LENGTH = { 4: 8, 6: 64 } as const;

function checkAtMost(name: string, length: number, boundName: string, bound: number): void {
  if (length <= bound) return;
  const message = `Illegal prefix bounds: ${name}=${length} is more than ${boundName}=${bound}.`;
  throw badRequest(message, 'IllegalSubnetPoolPrefixBounds');
}

function readPrefixes(
  texts: readonly string[],
  old: Space | undefined,
): { version: IpVersion; cidrs: string[] } {
  const blocks = texts.map((text) => parseBlock(text, 'prefixes'));
  const oldBlocks = (old ? prefixesOf(old) : []).map((cidr) => parseBlock(cidr));
  const version = old?.ip_version ?? blocks[0]?.version;
  if (version === undefined) throw badRequest('Empty subnet pool prefix list.', 'EmptySubnetPoolPrefixList');
  if (blocks.some((block) => block.version !== version)) {
    throw badRequest('Cannot mix IPv4 and IPv6 prefixes in a subnet pool.', 'PrefixVersionMismatch');
  }
  const [lost] = blocksOf(version, subtract(oldBlocks, blocks));
  if (lost) {
    const message = `Illegal update to prefixes: a pool only grows, and they leave out ${formatBlock(lost)}.`;
    throw badRequest(message, 'IllegalSubnetPoolPrefixUpdate');
  }
  return { version, cidrs: blocksOf(version, blocks).map(formatBlock) };
}

/** Checks a request and merges its prefixes. What it leaves out stays as it is in `old`, or gets a default. */
export function settleSpace(request: SpaceRequest, old?: Space): Space {
  const { version, cidrs } = readPrefixes(request.prefixes ?? (old ? prefixesOf(old) : []), old);
  const min = request.minLength ?? old?.min_prefixlen ?? USUAL_MIN_LENGTH[version];
  const max = request.maxLength ?? old?.max_prefixlen ?? ADDRESS_BITS[version];
  const usual = request.defaultLength ?? old?.default_prefixlen ?? min;
  checkAtMost('min_prefixlen', min, 'max_prefixlen', max);
  checkAtMost('max_prefixlen', max, 'ip_version_max', ADDRESS_BITS[version]);
  checkAtMost('min_prefixlen', min, 'default_prefixlen', usual);
  checkAtMost('default_prefixlen', usual, 'max_prefixlen', max);
  return {
    ip_version: version,
    prefixes: JSON.stringify(cidrs),
    min_prefixlen: min,
    default_prefixlen: usual,
    max_prefixlen: max,
  };
}
