import { badRequest, invalidField } from '../../platform/index.ts';
import type { PortSecurity } from '../../protocol/index.ts';
import { ADDRESS_BITS, contains, formatAddress, formatBlock, parseAddress, parseBlock } from '../ip.ts';
import { parseMac } from './mac-address.ts';

const FIELD = 'allowed_address_pairs';
const MAX_PAIRS = 10;
const MULTICAST = { 4: parseBlock('224.0.0.0/4'), 6: parseBlock('ff00::/8') };

export interface PairRequest {
  /** The default is the port's own. */
  readonly macAddress: string | undefined;
  readonly address: string;
}

/** An address or a CIDR. A wide CIDR such as `0.0.0.0/0` may take in the multicast range. */
function parseSource(text: string): string {
  const single = text.includes('/') ? undefined : parseAddress(text, FIELD);
  const block = parseBlock(single ? `${text}/${ADDRESS_BITS[single.version]}` : text, FIELD);
  if (contains(MULTICAST[block.version], block.low)) {
    throw invalidField(FIELD, `'${text}' is multicast, which is never a source.`);
  }
  return single ? formatAddress(single) : formatBlock(block);
}

export function parsePairs(pairs: readonly { mac_address?: string; ip_address: string }[]): PairRequest[] {
  if (pairs.length > MAX_PAIRS) {
    const message = `The number of allowed address pairs exceeds the maximum ${MAX_PAIRS}.`;
    throw badRequest(message, 'AllowedAddressPairExhausted');
  }
  return pairs.map(({ mac_address: mac, ip_address: address }) => ({
    macAddress: mac === undefined ? undefined : parseMac(mac),
    address: parseSource(address),
  }));
}

/** Returns the column to store. */
export function encodePairs(requests: readonly PairRequest[], portMac: string): string {
  const pairs = requests.map(({ macAddress = portMac, address }) => ({ macAddress, address }));
  const texts = pairs.map((pair) => `mac_address ${pair.macAddress} ip_address ${pair.address}`);
  const repeated = texts.find((text, index) => texts.indexOf(text) !== index);
  if (repeated !== undefined) {
    throw badRequest(
      `Request contains duplicate address pair: ${repeated}.`,
      'DuplicateAddressPairInRequest',
    );
  }
  return JSON.stringify(pairs);
}

export function decodePairs(column: string): PortSecurity['addressPairs'] {
  return JSON.parse(column);
}
