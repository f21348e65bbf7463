export const LARGEST_AMOUNT = 2 ** 31 - 1;

/** Berth changes what it made for its hosts and servers; the Placement API changes the rest. */
export type Writer = 'berth' | 'api';

export interface Inventory {
  readonly total: number;
  readonly reserved: number;
  readonly minUnit: number;
  readonly maxUnit: number;
  readonly stepSize: number;
  readonly allocationRatio: number;
}

export interface Stock extends Inventory {
  readonly used: number;
}

export interface Provider {
  readonly id: string;
  readonly name: string;
  readonly parentId: string | null;
  readonly rootId: string;
  readonly generation: number;
  readonly managed: boolean;
  /** Set on a root whose tree is given out by holds, and not on demand. */
  readonly reservable: boolean;
  readonly updatedAt: number;
  readonly traits: ReadonlySet<string>;
  readonly aggregates: ReadonlySet<string>;
  /** By resource class. */
  readonly stock: ReadonlyMap<string, Stock>;
}

export interface Allocation {
  readonly providerId: string;
  readonly resourceClass: string;
  readonly amount: number;
}

export function inventoryOf(total: number, settings: Partial<Inventory> = {}): Inventory {
  return {
    total,
    reserved: 0,
    minUnit: 1,
    maxUnit: LARGEST_AMOUNT,
    stepSize: 1,
    allocationRatio: 1,
    ...settings,
  };
}

/** Written out, because objects made by spreading do not share a shape, and the search reads them far slower. */
export function stockOf(inventory: Inventory, used: number): Stock {
  const { total, reserved, minUnit, maxUnit, stepSize, allocationRatio } = inventory;
  return { total, reserved, minUnit, maxUnit, stepSize, allocationRatio, used };
}

export function capacityOf({ total, reserved, allocationRatio }: Inventory): number {
  return Math.floor((total - reserved) * allocationRatio);
}

export function freeOf(stock: Stock): number {
  return capacityOf(stock) - stock.used;
}

/** The most that one allocation can take. */
export function roomOf(stock: Stock): number {
  return Math.min(freeOf(stock), stock.maxUnit);
}

export function fitsUnits(amount: number, { minUnit, maxUnit, stepSize }: Inventory): boolean {
  return amount >= minUnit && amount <= maxUnit && amount % stepSize === 0;
}
