import { MOST_DEVICES_ON_A_HOST, PCI_ADDRESS, type PciDevice, type PciIds } from '../../protocol/index.ts';
import { AgentSetupError } from '../driver.ts';
import { type PciFunction, readPciFunctions } from './sysfs.ts';

const VFIO = 'vfio-pci';

/** Drivers that do no DMA for the host, so a guest may share an IOMMU group with their devices. */
const IDLE_DRIVERS = [undefined, VFIO, 'pci-stub'];

/** One device, or all of a kind. */
export type DeviceSelector = { readonly address: string } | PciIds;

export interface DeviceChoice {
  readonly reusable: readonly DeviceSelector[];
  /** A device that both lists select is one-time-use. */
  readonly oneTimeUse: readonly DeviceSelector[];
  readonly hasCleaningCommand: boolean;
}

function select(functions: readonly PciFunction[], selector: DeviceSelector): PciFunction[] {
  const byAddress = 'address' in selector;
  const found = functions.filter(({ address, vendorId, productId }) =>
    byAddress
      ? address === selector.address
      : vendorId === selector.vendorId && productId === selector.productId,
  );
  if (found.length > 0) return found;
  const wanted = byAddress
    ? `at ${selector.address}`
    : `with the ids ${selector.vendorId}:${selector.productId}`;
  throw new AgentSetupError(`This host has no PCI device ${wanted}. \`lspci -Dnn\` lists those that it has.`);
}

function groupFault(device: PciFunction, other: PciFunction, isOffered: boolean): string | undefined {
  const shares = `shares IOMMU group ${device.iommuGroup} with ${other.address}`;
  if (isOffered) return `${shares}, so the two cannot go to different guests. Offer only one of them`;
  if (IDLE_DRIVERS.includes(other.driver) || (other.isBridge && other.driver === 'pcieport'))
    return undefined;
  return `${shares}, which the host uses through ${other.driver}. Bind that to ${VFIO} too`;
}

/** Why no guest can safely be given the device, as it would follow its name. */
function faultOf(
  device: PciFunction,
  functions: readonly PciFunction[],
  offered: ReadonlySet<PciFunction>,
): string | undefined {
  if (!new RegExp(PCI_ADDRESS.pattern).test(device.address)) return 'is in a domain that QEMU cannot address';
  if (device.iommuGroup === undefined) {
    return "is not behind an IOMMU. Turn that on in the firmware and on the kernel's command line";
  }
  if (device.driver !== VFIO) return `is bound to ${device.driver ?? 'no driver'}. Bind it to ${VFIO}`;

  for (const other of functions) {
    if (other.address === device.parent && offered.has(other)) {
      return `is a virtual function of ${other.address}. Offer either, but not both`;
    }
    if (other === device || other.iommuGroup !== device.iommuGroup) continue;
    const fault = groupFault(device, other, offered.has(other));
    if (fault !== undefined) return fault;
  }
  return undefined;
}

/** Finds the chosen devices, and refuses any that is not ready for a guest. It changes nothing on the host. */
export function findDevices(choice: DeviceChoice, sysfs = '/sys'): PciDevice[] {
  if (choice.reusable.length === 0 && choice.oneTimeUse.length === 0) return [];
  const functions = readPciFunctions(sysfs);
  const oneTime = new Set(choice.oneTimeUse.flatMap((selector) => select(functions, selector)));
  const offered = new Set([
    ...oneTime,
    ...choice.reusable.flatMap((selector) => select(functions, selector)),
  ]);
  if (offered.size > MOST_DEVICES_ON_A_HOST) {
    throw new AgentSetupError(`A host can offer ${MOST_DEVICES_ON_A_HOST} PCI devices, not ${offered.size}.`);
  }

  const devices: PciDevice[] = [];
  for (const device of functions.filter((each) => offered.has(each))) {
    const { address, vendorId, productId } = device;
    const oneTimeUse = oneTime.has(device);
    const isPart = oneTimeUse && device.parent !== undefined;
    const fault = isPart
      ? 'is a virtual function, and only a whole device can be one-time-use'
      : faultOf(device, functions, offered);
    if (fault !== undefined) throw new AgentSetupError(`The PCI device ${address} ${fault}.`);
    devices.push({
      address,
      vendorId,
      productId,
      oneTimeUse,
      cleanable: oneTimeUse && choice.hasCleaningCommand,
    });
  }
  return devices;
}
