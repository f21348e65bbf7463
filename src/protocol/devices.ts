import * as Type from 'typebox/type';

const PCI_ID = Type.String({
  pattern: '^[0-9a-f]{4}$',
  description: 'four hexadecimal digits in lower case',
});

export const PCI_ADDRESS = {
  pattern: String.raw`^[0-9a-f]{4}:[0-9a-f]{2}:[01][0-9a-f]\.[0-7]$`,
  description: 'a PCI address such as 0000:3b:00.0',
};

/** A PCI device that a host hands to guests whole. */
export const PCI_DEVICE = Type.Object({
  address: Type.String(PCI_ADDRESS),
  vendorId: PCI_ID,
  productId: PCI_ID,
  /** It must be cleaned between one guest and the next. */
  oneTimeUse: Type.Boolean(),
  /** The host has a command that cleans it. */
  cleanable: Type.Boolean(),
});

export type PciDevice = Type.Static<typeof PCI_DEVICE>;

/** What kind of device one is. */
export type PciIds = Pick<PciDevice, 'vendorId' | 'productId'>;

export const MOST_DEVICES_ON_A_HOST = 256;

/** No cleaning command may be given longer. */
export const LONGEST_CLEANING_MS = 24 * 60 * 60 * 1000;
