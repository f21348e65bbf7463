import { PCI_ADDRESS, type PciIds } from '../protocol/index.ts';

/** In either case, and with or without the domain, which `lspci` leaves out. */
export function pciAddressIn(text: string): string | undefined {
  const spellings = [text.toLowerCase(), `0000:${text.toLowerCase()}`];
  return spellings.find((address) => new RegExp(PCI_ADDRESS.pattern).test(address));
}

/** As `lspci -nn` prints them: `10de:2330`. */
export function pciIdsIn(text: string): PciIds | undefined {
  const [, vendorId, productId] = /^([0-9a-f]{4}):([0-9a-f]{4})$/.exec(text.toLowerCase()) ?? [];
  return vendorId && productId ? { vendorId, productId } : undefined;
}
