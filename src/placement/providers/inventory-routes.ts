import { policy } from '../../identity/index.ts';
import {
  badRequest,
  conflict,
  type Database,
  dictionary,
  notFound,
  optional,
  Reply,
  type Route,
  route,
  strict,
  Type,
} from '../../platform/index.ts';
import { capacityOf, type Inventory, inventoryOf, LARGEST_AMOUNT, type Provider } from '../model.ts';
import { AMOUNT, providerPath, RESOURCE_CLASS } from '../wire.ts';
import { type Providers, requireProvider } from './providers.ts';

const LARGEST_RATIO = 3.40282e38;
const FIELDS = {
  total: AMOUNT,
  reserved: optional(Type.Integer({ minimum: 0, maximum: LARGEST_AMOUNT })),
  min_unit: optional(AMOUNT),
  max_unit: optional(AMOUNT),
  step_size: optional(AMOUNT),
  allocation_ratio: optional(Type.Number({ maximum: LARGEST_RATIO })),
};
const INVENTORY = strict(FIELDS);
const GENERATION = Type.Integer();
const { read, write } = policy.placement;

function parseInventory(
  providerId: string,
  resourceClass: string,
  wire: Type.Static<typeof INVENTORY>,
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
  if (inventory.reserved >= inventory.total || capacityOf(inventory) <= 0) {
    const subject = `Invalid inventory for '${resourceClass}' on resource provider '${providerId}'.`;
    throw badRequest(
      `${subject} The reserved value is greater than or equal to total, or the ratio leaves nothing.`,
    );
  }
  return inventory;
}

function inventoryView(inventory: Inventory): object {
  return {
    total: inventory.total,
    reserved: inventory.reserved,
    min_unit: inventory.minUnit,
    max_unit: inventory.maxUnit,
    step_size: inventory.stepSize,
    allocation_ratio: inventory.allocationRatio,
  };
}

function allInventoriesView({ generation, stock }: Provider): object {
  const inventories = [...stock].map(([resourceClass, inventory]) => [
    resourceClass,
    inventoryView(inventory),
  ]);
  return { resource_provider_generation: generation, inventories: Object.fromEntries(inventories) };
}

function oneInventoryView(provider: Provider, resourceClass: string): object {
  const inventory = provider.stock.get(resourceClass);
  if (!inventory) throw notFound(`No inventory of class ${resourceClass} for ${provider.id}`);
  return { resource_provider_generation: provider.generation, ...inventoryView(inventory) };
}

export function inventoryRoutes(db: Database, providers: Providers): Route[] {
  const edit = (
    id: string,
    generation: number | undefined,
    change: (inventories: Map<string, Inventory>) => void,
  ): Promise<Provider> =>
    db.write((tx) =>
      providers.editInventories(tx, id, (inventories, provider) => {
        if (generation !== undefined && generation !== provider.generation) {
          throw conflict('resource provider generation conflict');
        }
        change(inventories);
      }),
    );
  const show = (id: string): Promise<Provider> => db.read((reader) => requireProvider(reader, id));

  return [
    route({
      method: 'GET',
      path: '/resource_providers/:id/inventories',
      access: read,
      handle: async ({ params }) => allInventoriesView(await show(params.id)),
    }),
    route({
      method: 'PUT',
      path: '/resource_providers/:id/inventories',
      access: write,
      body: strict({
        resource_provider_generation: GENERATION,
        inventories: dictionary(INVENTORY, { propertyNames: RESOURCE_CLASS }),
      }),
      async handle({ params: { id }, body }) {
        const provider = await edit(id, body.resource_provider_generation, (inventories) => {
          inventories.clear();
          for (const [resourceClass, wire] of Object.entries(body.inventories)) {
            inventories.set(resourceClass, parseInventory(id, resourceClass, wire));
          }
        });
        return allInventoriesView(provider);
      },
    }),
    route({
      method: 'POST',
      path: '/resource_providers/:id/inventories',
      access: write,
      body: strict({
        resource_class: RESOURCE_CLASS,
        resource_provider_generation: optional(GENERATION),
        ...FIELDS,
      }),
      async handle({ params: { id }, body, origin }) {
        const resourceClass = body.resource_class;
        const provider = await edit(id, body.resource_provider_generation, (inventories) => {
          if (inventories.has(resourceClass))
            throw conflict(`Update conflict: ${resourceClass} already exists.`);
          inventories.set(resourceClass, parseInventory(id, resourceClass, body));
        });
        const location = `${origin}${providerPath(id)}/inventories/${resourceClass}`;
        return new Reply({
          status: 201,
          headers: { location },
          body: oneInventoryView(provider, resourceClass),
        });
      },
    }),
    route({
      method: 'GET',
      path: '/resource_providers/:id/inventories/:resourceClass',
      access: read,
      handle: async ({ params }) => oneInventoryView(await show(params.id), params.resourceClass),
    }),
    route({
      method: 'PUT',
      path: '/resource_providers/:id/inventories/:resourceClass',
      access: write,
      body: strict({ resource_provider_generation: GENERATION, ...FIELDS }),
      async handle({ params: { id, resourceClass }, body }) {
        const provider = await edit(id, body.resource_provider_generation, (inventories) => {
          if (!inventories.has(resourceClass)) {
            throw badRequest(`No inventory record with resource class ${resourceClass} found.`);
          }
          inventories.set(resourceClass, parseInventory(id, resourceClass, body));
        });
        return oneInventoryView(provider, resourceClass);
      },
    }),
    route({
      method: 'DELETE',
      path: '/resource_providers/:id/inventories/:resourceClass',
      access: write,
      async handle({ params: { id, resourceClass } }) {
        await edit(id, undefined, (inventories) => {
          if (!inventories.delete(resourceClass)) {
            throw notFound(`No inventory of class ${resourceClass} found for delete`);
          }
        });
      },
    }),
  ];
}
