// Boot options, from sections 28.12 and 28.13 of IPMI 2.0. They go as bytes, since some versions of
// `ipmitool chassis bootdev` cannot ask for UEFI and persistence together.
import { BmcRefusal, type BootChoice, type BootDevice, ignoreRefusal } from '../bmc.ts';
import { rawRequest } from './ipmitool.ts';
import type { IpmiSettings } from './settings.ts';

const GET_DEVICE_ID = [0x06, 0x01];
const GET_BOOT_FLAGS = [0x00, 0x09, 0x05, 0x00, 0x00];
const SET_BOOT_FLAGS = [0x00, 0x08, 0x05];
const KEEP_FLAGS_PAST_TIMEOUT = [0x00, 0x08, 0x03, 0x08];

const [VALID, PERSISTENT, UEFI] = [0x80, 0x40, 0x20];
const SELECTOR_BITS = 0x3c;
const SELECTORS: Readonly<Record<BootDevice, number>> = { pxe: 0x04, disk: 0x08, cdrom: 0x14, bios: 0x18 };
export const BOOT_DEVICES = Object.keys(SELECTORS) as BootDevice[];

/** Supermicro's boards take the standard selector to mean a legacy disk. */
const SUPERMICRO_UEFI_DISK = 0x24;
const SUPERMICRO_IDS = [10876, 47488];

async function readFlags(
  settings: IpmiSettings,
  signal: AbortSignal,
): Promise<{ flags: number; selector: number }> {
  const [, , flags, device] = await rawRequest(settings, GET_BOOT_FLAGS, signal);
  if (flags === undefined || device === undefined) {
    throw new BmcRefusal('The BMC gave no boot flags.');
  }
  return { flags, selector: device & SELECTOR_BITS };
}

async function isSupermicro(settings: IpmiSettings, signal: AbortSignal): Promise<boolean> {
  const identity = await rawRequest(settings, GET_DEVICE_ID, signal);
  return identity.length >= 9 && SUPERMICRO_IDS.includes(identity.readUIntLE(6, 3));
}

/** Not every BMC sets the valid bit in its answer, so the selector alone decides. */
export async function readBootChoice(
  settings: IpmiSettings,
  signal: AbortSignal,
): Promise<BootChoice | null> {
  const { flags, selector } = await readFlags(settings, signal);
  const standard = selector === SUPERMICRO_UEFI_DISK ? SELECTORS.disk : selector;
  const device = BOOT_DEVICES.find((candidate) => SELECTORS[candidate] === standard);
  return device ? { device, persistent: (flags & PERSISTENT) !== 0 } : null;
}

export async function writeBootChoice(
  settings: IpmiSettings,
  { device, persistent }: BootChoice,
  mode: 'bios' | 'uefi' | undefined,
  signal: AbortSignal,
): Promise<void> {
  // The flags always name a mode, so leaving it alone means writing back the one that they have.
  const isUefi = mode ? mode === 'uefi' : ((await readFlags(settings, signal)).flags & UEFI) !== 0;
  const needsQuirk = isUefi && device === 'disk' && (await isSupermicro(settings, signal));
  if (settings.disablesBootTimeout) {
    // A BMC that has no such timeout, as OpenBMC, refuses this.
    await rawRequest(settings, KEEP_FLAGS_PAST_TIMEOUT, signal).catch(ignoreRefusal);
  }
  const flags = VALID | (persistent ? PERSISTENT : 0) | (isUefi ? UEFI : 0);
  const selector = needsQuirk ? SUPERMICRO_UEFI_DISK : SELECTORS[device];
  await rawRequest(settings, [...SET_BOOT_FLAGS, flags, selector, 0, 0, 0], signal);
}
