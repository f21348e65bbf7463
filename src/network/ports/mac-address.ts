import { randomBytes } from 'node:crypto';
import { conflict, invalidField } from '../../platform/index.ts';

/** OpenStack's prefix, which is locally administered. */
const PREFIX = 'fa:16:3e';
const MAX_ATTEMPTS = 16;

function randomMac(): string {
  return PREFIX + randomBytes(3).toString('hex').replace(/../g, ':$&');
}

/** In the stored spelling. */
export function isUnicastMac(mac: string): boolean {
  return /^[0-9a-f][02468ace](:[0-9a-f]{2}){5}$/.test(mac) && mac !== '00:00:00:00:00:00';
}

/** Returns the stored spelling: lower case, with colons. */
export function parseMac(text: string, field = 'mac_address'): string {
  const mac = text.toLowerCase().replaceAll('-', ':');
  if (!isUnicastMac(mac)) throw invalidField(field, `'${text}' is not a valid unicast MAC address.`);
  return mac;
}

/** Settles on the wanted address, or on a random one. `claim` says whether an address was free. */
export async function chooseMac(
  networkId: string,
  wanted: string | null,
  claim: (mac: string) => Promise<boolean>,
): Promise<string> {
  const refused = `Unable to complete operation for network ${networkId}.`;
  if (wanted !== null) {
    if (await claim(wanted)) return wanted;
    throw conflict(`${refused} The mac address ${wanted} is in use.`, 'MacAddressInUse');
  }
  for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
    const mac = randomMac();
    if (await claim(mac)) return mac;
  }
  throw conflict(`${refused} No free mac address was found.`, 'MacAddressGenerationFailure');
}
