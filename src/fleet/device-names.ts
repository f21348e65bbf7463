import type { PciIds } from '../protocol/index.ts';
import type { Host } from './directory.ts';

/** A PCI address is 32 bits, which is as much as the first part of a UUID. */
const ADDRESS_DIGITS = 8;
const FUNCTIONS_IN_A_SLOT = 8;

function hex(value: number, digits: number): string {
  return value.toString(16).padStart(digits, '0');
}

/**
 * A device's provider has its host's id, with the address as the first part. So an allocation tells which device
 * it is for, also after the host has stopped reporting it.
 */
export function deviceIdOf(host: Pick<Host, 'providerId'>, address: string): string {
  const [domain, bus, slot = '', functionNumber] = address.split(/[:.]/);
  const place = Number.parseInt(slot, 16) * FUNCTIONS_IN_A_SLOT + Number(functionNumber);
  return `${domain}${bus}${hex(place, 2)}${host.providerId.slice(ADDRESS_DIGITS)}`;
}

/** Nothing for a provider that is not one of the host's devices. */
export function deviceAddressOf(host: Pick<Host, 'providerId'>, providerId: string): string | undefined {
  if (providerId === host.providerId || !providerId.endsWith(host.providerId.slice(ADDRESS_DIGITS))) {
    return undefined;
  }
  const place = Number.parseInt(providerId.slice(6, ADDRESS_DIGITS), 16);
  const slot = hex(Math.floor(place / FUNCTIONS_IN_A_SLOT), 2);
  return `${providerId.slice(0, 4)}:${providerId.slice(4, 6)}:${slot}.${place % FUNCTIONS_IN_A_SLOT}`;
}

export function deviceNameOf(host: Pick<Host, 'name'>, address: string): string {
  return `${host.name}_${address.toUpperCase()}`;
}

export function deviceClassOf({ vendorId, productId }: PciIds): string {
  return `CUSTOM_PCI_${vendorId}_${productId}`.toUpperCase();
}

export function pciIdsOf(deviceClass: string): PciIds {
  const [vendorId = '', productId = ''] = deviceClass.toLowerCase().split('_').slice(-2);
  return { vendorId, productId };
}
