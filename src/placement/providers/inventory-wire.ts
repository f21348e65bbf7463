import { badRequest, type Microversion, optional, patterned, strict, Type } from '../../platform/index.ts';
import { capacityOf, type Inventory, inventoryOf, LARGEST_AMOUNT } from '../model.ts';
import { AMOUNT, GENERATION, NAME_PATTERN } from '../wire.ts';

const LARGEST_RATIO = 3.40282e38;

export const INVENTORY_FIELDS = {
  total: AMOUNT,
  reserved: optional(Type.Integer({ minimum: 0, maximum: LARGEST_AMOUNT })),
  min_unit: optional(AMOUNT),
  max_unit: optional(AMOUNT),
  step_size: optional(AMOUNT),
  allocation_ratio: optional(Type.Number({ maximum: LARGEST_RATIO })),
};

/** It may carry the generation, so that one inventory can be sent back as it was read. */
const INVENTORY = strict({ ...INVENTORY_FIELDS, resource_provider_generation: optional(GENERATION) });

export const ALL_INVENTORIES = strict({
  resource_provider_generation: GENERATION,
  inventories: patterned(NAME_PATTERN, INVENTORY),
});

function faultOf(inventory: Inventory, version: Microversion): string | undefined {
  const { total, reserved, allocationRatio } = inventory;
  if (allocationRatio < 0) return 'The allocation ratio is negative.';
  if (version.atLeast('1.26'))
    return reserved > total ? 'The reserved value is greater than total.' : undefined;
  if (capacityOf(inventory) > 0) return undefined;
  return 'The reserved value is greater than or equal to total, or the ratio leaves nothing.';
}

export function parseInventory(
  wire: Type.Static<typeof INVENTORY>,
  version: Microversion,
  subject: { action: 'create' | 'update'; providerId: string; resourceClass: string },
): Inventory {
  const usual = inventoryOf(wire.total);
  const inventory = {
    total: wire.total,
    reserved: wire.reserved ?? usual.reserved,
    minUnit: wire.min_unit ?? usual.minUnit,
    maxUnit: wire.max_unit ?? usual.maxUnit,
    stepSize: wire.step_size ?? usual.stepSize,
    allocationRatio: wire.allocation_ratio ?? usual.allocationRatio,
  };
  const fault = faultOf(inventory, version);
  if (fault === undefined) return inventory;
  const lead = `Unable to ${subject.action} inventory for resource provider ${subject.providerId}`;
  throw badRequest(`${lead}: Invalid inventory for '${subject.resourceClass}'. ${fault}`);
}

export function parseInventories(
  providerId: string,
  { inventories }: Type.Static<typeof ALL_INVENTORIES>,
  version: Microversion,
): Map<string, Inventory> {
  const parsed = new Map<string, Inventory>();
  for (const [resourceClass, wire] of Object.entries(inventories)) {
    parsed.set(resourceClass, parseInventory(wire, version, { action: 'update', providerId, resourceClass }));
  }
  return parsed;
}

export function inventoryView(inventory: Inventory): object {
  return {
    total: inventory.total,
    reserved: inventory.reserved,
    min_unit: inventory.minUnit,
    max_unit: inventory.maxUnit,
    step_size: inventory.stepSize,
    allocation_ratio: inventory.allocationRatio,
  };
}
