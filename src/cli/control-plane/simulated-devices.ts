import type { ComputeSettings } from '../../compute/index.ts';
import type { PciDevice, PciIds } from '../../protocol/index.ts';

export const MOST_SIMULATED_DEVICES = 100;

/** Made-up ids, and a bus for each kind, so that one count can change without moving the other's devices. */
const REUSABLE = { alias: 'simulated', bus: '10', ids: { vendorId: 'be27', productId: '0001' } };
const ONE_TIME = { alias: 'simulated-one-time', bus: '20', ids: { vendorId: 'be27', productId: '0002' } };

export interface DeviceCounts {
  readonly reusable: number;
  readonly oneTimeUse: number;
}

export function simulatedIdsOf(oneTimeUse: boolean): PciIds {
  return (oneTimeUse ? ONE_TIME : REUSABLE).ids;
}

function devicesOfKind(count: number, oneTimeUse: boolean): PciDevice[] {
  const { bus, ids } = oneTimeUse ? ONE_TIME : REUSABLE;
  return Array.from({ length: count }, (_, index) => {
    const slot = Math.floor(index / 8)
      .toString(16)
      .padStart(2, '0');
    return { address: `0000:${bus}:${slot}.${index % 8}`, ...ids, oneTimeUse, cleanable: false };
  });
}

export function simulatedDevices({ reusable, oneTimeUse }: DeviceCounts): PciDevice[] {
  return [...devicesOfKind(reusable, false), ...devicesOfKind(oneTimeUse, true)];
}

/** An operator's alias of the same name wins. */
export function withSimulatedAliases(settings: ComputeSettings): ComputeSettings {
  const simulated = [REUSABLE, ONE_TIME].map(({ alias, ids }) => [alias, ids] as const);
  return { ...settings, devices: { aliases: new Map([...simulated, ...(settings.devices?.aliases ?? [])]) } };
}
