import * as Type from 'typebox/type';

const PCI_ID = Type.String({
  pattern: '^[0-9a-f]{4}$',
  description: 'four hexadecimal digits in lower case',
});

/** A PCI device that a host hands to guests whole. */
export const PCI_DEVICE = Type.Object({
  address: Type.String({
    pattern: String.raw`^[0-9a-f]{4}:[0-9a-f]{2}:[01][0-9a-f]\.[0-7]$`,
    description: 'a PCI address such as 0000:3b:00.0',
  }),
  vendorId: PCI_ID,
  productId: PCI_ID,
  /** It must be cleaned between one guest and the next. */
  oneTimeUse: Type.Boolean(),
  /** The host has a command that cleans it. */
  cleanable: Type.Boolean(),
});

export type PciDevice = Type.Static<typeof PCI_DEVICE>;
