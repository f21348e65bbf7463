import { existsSync } from 'node:fs';
import path from 'node:path';

export const USUAL_IPXE_DIR = '/usr/lib/ipxe';

const FOR_BIOS = ['undionly.kpxe'];
/** The first drives the NIC through the firmware, and so works with any. */
const FOR_UEFI = ['snponly.efi', 'ipxe.efi'];

/** The names of the builds of iPXE that PXE firmware is handed. */
export interface BootFiles {
  readonly bios: string;
  readonly uefi: string;
}

/** Throws if the directory lacks one. */
export function findBootFiles(dir: string): BootFiles {
  const find = (names: readonly string[]): string => {
    const found = names.find((name) => existsSync(path.join(dir, name)));
    if (found) return found;
    throw new Error(`${dir} has no ${names.join(' or ')}; install the package ipxe and restart the agent`);
  };
  return { bios: find(FOR_BIOS), uefi: find(FOR_UEFI) };
}
