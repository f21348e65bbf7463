import { conflict } from '../../platform/index.ts';
import { type Inventory, inventoryOf, type Provider, type Stock, stockOf } from '../model.ts';

const DEVICE_TRAIT = 'COMPUTE_MANAGED_PCI_DEVICE';
const ONE_TIME_USE_TRAIT = 'HW_PCI_ONE_TIME_USE';

/** What a host's report decides about a device's provider. All else is the operator's. */
export interface DeviceFacts {
  readonly resourceClass: string;
  readonly oneTimeUse: boolean;
  readonly present: boolean;
}

export interface DeviceState extends DeviceFacts {
  readonly held: boolean;
  readonly reserved: boolean;
}

export function isDevice({ managed, parentId, traits }: Provider): boolean {
  return managed && parentId !== null && traits.has(DEVICE_TRAIT);
}

export function isOneTimeUse({ traits }: Provider): boolean {
  return traits.has(ONE_TIME_USE_TRAIT);
}

export function deviceStateOf(provider: Provider): DeviceState {
  const [entry] = provider.stock;
  if (!entry) throw new Error(`The device ${provider.name} has no inventory.`);
  const [resourceClass, stock] = entry;
  return {
    resourceClass,
    oneTimeUse: isOneTimeUse(provider),
    present: stock.allocationRatio > 0,
    held: stock.used > 0,
    reserved: stock.reserved > 0,
  };
}

/** Whether an operator has given the device a trait or an aggregate. */
export function isLabelled({ traits, aggregates }: Provider): boolean {
  const isOperators = (trait: string): boolean => trait !== DEVICE_TRAIT && trait !== ONE_TIME_USE_TRAIT;
  return aggregates.size > 0 || [...traits].some(isOperators);
}

export function wholeReserved(stock: Stock): Stock {
  return stockOf({ ...stock, reserved: stock.total }, stock.used);
}

/** A one-time-use device is reserved for as long as it is held, whatever is written to it. */
export function keptReserved(oneTimeUse: boolean, stock: Stock): Stock {
  return oneTimeUse && stock.used > 0 ? wholeReserved(stock) : stock;
}

/** A missing device has a ratio of 0. That takes it out of use, and leaves `reserved` to mean what it did. */
export function deviceStockAfter(before: Provider, facts: DeviceFacts): Map<string, Stock> {
  const [current = stockOf(inventoryOf(1, { maxUnit: 1 }), 0)] = before.stock.values();
  const stock = stockOf({ ...current, allocationRatio: facts.present ? 1 : 0 }, current.used);
  return new Map([[facts.resourceClass, keptReserved(facts.oneTimeUse, stock)]]);
}

export function deviceTraitsAfter(before: Provider, { oneTimeUse }: DeviceFacts): string[] {
  const traits = new Set([...before.traits, DEVICE_TRAIT, ONE_TIME_USE_TRAIT]);
  if (!oneTimeUse) traits.delete(ONE_TIME_USE_TRAIT);
  return [...traits];
}

/** Any more capacity would give one device to two guests, or a missing one to any. */
export function checkDeviceInventories(device: Provider, inventories: ReadonlyMap<string, Inventory>): void {
  const { resourceClass, present } = deviceStateOf(device);
  const inventory = inventories.get(resourceClass);
  const ratio = present ? 1 : 0;
  if (inventories.size === 1 && inventory?.total === 1 && inventory.allocationRatio === ratio) return;
  const what = present ? 'one PCI device' : 'a PCI device that its host no longer reports';
  throw conflict(
    `Resource provider ${device.name} is ${what}. Its one inventory must stay ${resourceClass} ` +
      `with a total of 1 and an allocation_ratio of ${ratio}; only reserved is yours to change.`,
  );
}

export function checkDeviceTraits(device: Provider, traits: ReadonlySet<string>): void {
  for (const trait of [DEVICE_TRAIT, ONE_TIME_USE_TRAIT]) {
    if (traits.has(trait) === device.traits.has(trait)) continue;
    const remedy = traits.has(trait) ? 'Leave it out of' : 'Keep it in';
    throw conflict(
      `The host of ${device.name} decides whether it has the trait ${trait}. ${remedy} the list.`,
    );
  }
}
