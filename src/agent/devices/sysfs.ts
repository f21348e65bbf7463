import { existsSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import path from 'node:path';
import type { PciIds } from '../../protocol/index.ts';
import { hasCode } from '../files.ts';

const BRIDGE_CLASS = '0604';

/** A PCI function as the kernel shows it. */
export interface PciFunction extends PciIds {
  readonly address: string;
  readonly isBridge: boolean;
  readonly driver: string | undefined;
  /** Missing unless an IOMMU confines it. */
  readonly iommuGroup: string | undefined;
  /** The address of its physical function, if it is an SR-IOV virtual one. */
  readonly parent: string | undefined;
}

function linkedName(link: string): string | undefined {
  try {
    return path.basename(readlinkSync(link));
  } catch (error) {
    if (hasCode(error, 'ENOENT')) return undefined;
    throw error;
  }
}

function iommuGroupOf(directory: string): string | undefined {
  const group = path.join(directory, 'iommu_group');
  // VFIO can be told to make up a group for a device that nothing confines.
  const nameFile = path.join(group, 'name');
  const isMadeUp = existsSync(nameFile) && readFileSync(nameFile, 'utf8').trim() === 'vfio-noiommu';
  return isMadeUp ? undefined : linkedName(group);
}

function readFunction(directory: string): PciFunction {
  const digitsIn = (file: string): string =>
    readFileSync(path.join(directory, file), 'utf8').trim().replace(/^0x/, '');
  return {
    address: path.basename(directory),
    vendorId: digitsIn('vendor'),
    productId: digitsIn('device'),
    isBridge: digitsIn('class').startsWith(BRIDGE_CLASS),
    driver: linkedName(path.join(directory, 'driver')),
    iommuGroup: iommuGroupOf(directory),
    parent: linkedName(path.join(directory, 'physfn')),
  };
}

/** In the order of their addresses. */
export function readPciFunctions(sysfs: string): PciFunction[] {
  const bus = path.join(sysfs, 'bus/pci/devices');
  const addresses = existsSync(bus) ? readdirSync(bus).sort() : [];
  return addresses.map((address) => readFunction(path.join(bus, address)));
}
