import { policy } from '../../identity/index.ts';
import { badRequest, patterned, type Route, route, strict, type Transaction } from '../../platform/index.ts';
import type { Context } from '../context.ts';
import { CODES } from '../errors.ts';
import { lockLayout } from '../locks.ts';
import type { Inventory } from '../model.ts';
import { ALL_INVENTORIES, parseInventories } from '../providers/inventory-wire.ts';
import { checkGeneration } from '../providers/providers.ts';
import { idOf, UUID_KEY } from '../wire.ts';
import type { Holding } from './exchange.ts';
import { checkAccepted, HOLDING_AMONG_MANY, parseHoldings } from './holdings.ts';

interface Shape {
  readonly providerId: string;
  readonly generation: number;
  readonly inventories: ReadonlyMap<string, Inventory>;
}

/** New inventories come first and old ones go last, so that the allocations have somewhere to be throughout. */
async function reshape(
  context: Context,
  tx: Transaction,
  shapes: readonly Shape[],
  holdings: readonly Holding[],
): Promise<void> {
  const { providers, ledger } = context;
  const providerIds = shapes.map((shape) => shape.providerId);
  const consumerIds = holdings.map((holding) => holding.consumerId);
  await lockLayout(tx, 'shared');
  await tx.lock('consumer', consumerIds);
  await tx.lock('provider', providerIds);
  const before = await providers.find(tx, providerIds);
  for (const { providerId, generation } of shapes) {
    const provider = before.get(providerId);
    if (!provider) {
      throw badRequest(`Resource provider ${providerId} in inventories not found.`, CODES.providerNotFound);
    }
    checkGeneration(provider, generation);
  }

  const apply = async ({ providerId, inventories }: Shape, othersGo: boolean): Promise<void> => {
    await providers.apiWriting.run(tx, providerId);
    await providers.editInventories(tx, providerId, (current) => {
      if (othersGo) current.clear();
      for (const entry of inventories) current.set(...entry);
    });
  };
  for (const shape of shapes) {
    if (shape.inventories.size > 0) await apply(shape, false);
  }
  checkAccepted(context, holdings, await ledger.replace(tx, 'api', holdings));
  for (const shape of shapes) await apply(shape, true);
}

export function reshaperRoute(context: Context): Route {
  return route({
    method: 'POST',
    path: '/reshaper',
    since: '1.30',
    access: policy.placement.write,
    body: strict({
      inventories: patterned(UUID_KEY, ALL_INVENTORIES, { minProperties: 1 }),
      allocations: patterned(UUID_KEY, HOLDING_AMONG_MANY),
    }),
    handle({ body, version }) {
      const shapes = Object.entries(body.inventories).map(([uuid, wire]) => ({
        providerId: idOf(uuid),
        generation: wire.resource_provider_generation,
        inventories: parseInventories(uuid, wire, version),
      }));
      const holdings = parseHoldings(body.allocations);
      return context.db.write((tx) => reshape(context, tx, shapes, holdings));
    },
  });
}
