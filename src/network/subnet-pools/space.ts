import { type ApiError, badRequest, invalidField } from '../../platform/index.ts';
import {
  ADDRESS_BITS,
  type Block,
  blocksOf,
  blocksOverlap,
  formatBlock,
  type IpVersion,
  parseBlock,
  type Range,
  subtract,
} from '../ip.ts';
import { type Allocation, prefixesOf, type SubnetPoolRow } from './store.ts';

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

export const MAX_PREFIXES = 1000;

const USUAL_MIN_LENGTH = { 4: 8, 6: 64 } as const;

function checkAtMost(name: string, length: number, boundName: string, bound: number): void {
  if (length <= bound) return;
  const message = `Illegal prefix bounds: ${name}=${length} is more than ${boundName}=${bound}.`;
  throw badRequest(message, 'IllegalSubnetPoolPrefixBounds');
}

function illegalUpdate(reason: string): ApiError {
  return badRequest(`Illegal update to prefixes: ${reason}.`, 'IllegalSubnetPoolPrefixUpdate');
}

export function prefixBlocksOf(space: Space): Block[] {
  return prefixesOf(space).map((cidr) => parseBlock(cidr));
}

function readBlocks(texts: readonly string[], version: IpVersion): Block[] {
  const blocks = texts.map((text) => parseBlock(text, 'prefixes'));
  if (blocks.every((block) => block.version === version)) return blocks;
  throw badRequest('Cannot mix IPv4 and IPv6 prefixes in a subnet pool.', 'PrefixVersionMismatch');
}

function prefixesColumn(version: IpVersion, ranges: readonly Range[]): string {
  const blocks = blocksOf(version, ranges);
  if (blocks.length > MAX_PREFIXES) {
    throw invalidField('prefixes', `The pool would have more than ${MAX_PREFIXES} of them.`);
  }
  return JSON.stringify(blocks.map(formatBlock));
}

function versionOf([first]: readonly string[]): IpVersion {
  if (first === undefined) throw badRequest('Empty subnet pool prefix list.', 'EmptySubnetPoolPrefixList');
  return parseBlock(first, 'prefixes').version;
}

export function withPrefixes(space: Space, added: readonly string[]): Space['prefixes'] {
  const version = space.ip_version;
  return prefixesColumn(version, [...prefixBlocksOf(space), ...readBlocks(added, version)]);
}

export function withoutPrefixes(
  space: Space,
  removed: readonly string[],
  subnets: readonly Allocation[],
): Space['prefixes'] {
  const holes = readBlocks(removed, space.ip_version);
  for (const { cidr } of subnets) {
    const block = parseBlock(cidr);
    if (holes.some((hole) => blocksOverlap(hole, block))) throw illegalUpdate(`a subnet uses ${cidr}`);
  }
  return prefixesColumn(space.ip_version, subtract(prefixBlocksOf(space), holes));
}

/** Checks a request and merges its prefixes. What it leaves out stays as it is in `old`, or gets a default. */
export function settleSpace(request: SpaceRequest, old?: Space): Space {
  const texts = request.prefixes ?? (old ? prefixesOf(old) : []);
  const version = old?.ip_version ?? versionOf(texts);
  const blocks = readBlocks(texts, version);
  const [lost] = blocksOf(version, subtract(old ? prefixBlocksOf(old) : [], blocks));
  if (lost) throw illegalUpdate(`they leave out ${formatBlock(lost)}, which only remove_prefixes can remove`);

  const min = request.minLength ?? old?.min_prefixlen ?? USUAL_MIN_LENGTH[version];
  const max = request.maxLength ?? old?.max_prefixlen ?? ADDRESS_BITS[version];
  const usual = request.defaultLength ?? old?.default_prefixlen ?? min;
  checkAtMost('min_prefixlen', min, 'max_prefixlen', max);
  checkAtMost('max_prefixlen', max, 'ip_version_max', ADDRESS_BITS[version]);
  checkAtMost('min_prefixlen', min, 'default_prefixlen', usual);
  checkAtMost('default_prefixlen', usual, 'max_prefixlen', max);
  return {
    ip_version: version,
    prefixes: prefixesColumn(version, blocks),
    min_prefixlen: min,
    default_prefixlen: usual,
    max_prefixlen: max,
  };
}
