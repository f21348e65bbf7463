import { fitsUnits, meetsTerms } from '../../placement/index.ts';
import type { Reservations } from '../context.ts';
import type { Machine } from '../machines/machine.ts';
import type { Ground } from './ground.ts';

export function isIdle({ placement: { holds } }: Reservations, { id, isReady }: Machine): boolean {
  const stocks = holds.treeOf(id)?.members.flatMap((provider) => [...provider.stock.values()]) ?? [];
  return isReady && holds.isClean(id) && stocks.every((stock) => stock.used === 0);
}

/** The real machines and their holds, as memory has them now. */
export function groundOf(rs: Reservations, now = rs.clock.now()): Ground {
  const { holds } = rs.placement;
  return {
    now,
    leadMs: holds.backfillLeadMs,
    machines: rs.pool.all(),
    machineOf: (id) => rs.pool.byId(id),
    timelineOf: (id) => holds.timelineOf(id),
    heldBy: (holderId) => holds.heldBy(holderId),
    capacityOf: (id) => holds.capacityOf(id),
    isIdle: (machine) => isIdle(rs, machine),
    offers(id, each, traits) {
      const root = holds.treeOf(id)?.root;
      if (!root || (traits && !meetsTerms(root.traits, traits))) return false;
      return Object.entries(each ?? {}).every(([resourceClass, amount]) => {
        const stock = root.stock.get(resourceClass);
        const isEnough = amount <= (holds.capacityOf(id)[resourceClass] ?? 0);
        return isEnough && (!stock || fitsUnits(amount, stock));
      });
    },
  };
}
