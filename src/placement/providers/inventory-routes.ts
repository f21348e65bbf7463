import { policy } from '../../identity/index.ts';
import {
  ApiError,
  badRequest,
  type Microversion,
  notFound,
  optional,
  Reply,
  type Route,
  route,
  strict,
  Type,
} from '../../platform/index.ts';
import type { Context } from '../context.ts';
import { staleGeneration } from '../errors.ts';
import type { Inventory, Provider } from '../model.ts';
import { cacheHeaders, datedReply, GENERATION, idOf, NAME_PATTERN, providerPath } from '../wire.ts';
import {
  ALL_INVENTORIES,
  INVENTORY_FIELDS,
  inventoryView,
  parseInventories,
  parseInventory,
} from './inventory-wire.ts';
import { readNamedProvider } from './named-provider.ts';
import type { InventoryEdit } from './providers.ts';

const { read, write } = policy.placement;

function allInventoriesReply({ generation, stock, updatedAt }: Provider, version: Microversion): Reply {
  const views = [...stock].map(([resourceClass, inventory]) => [resourceClass, inventoryView(inventory)]);
  const body = { resource_provider_generation: generation, inventories: Object.fromEntries(views) };
  return datedReply(version, updatedAt, body);
}

function oneInventoryView(provider: Provider, resourceClass: string): object {
  const inventory = provider.stock.get(resourceClass);
  if (!inventory) throw notFound(`No inventory of class ${resourceClass} for ${provider.id}`);
  return { resource_provider_generation: provider.generation, ...inventoryView(inventory) };
}

export function inventoryRoutes({ db, classes, providers }: Context): Route[] {
  const edit = (
    id: string,
    options: InventoryEdit,
    change: (inventories: Map<string, Inventory>) => void,
  ): Promise<Provider> =>
    db.write(async (tx) => {
      await providers.apiWriting.run(tx, idOf(id));
      return providers.editInventories(tx, idOf(id), change, options);
    });

  return [
    route({
      method: 'GET',
      path: '/resource_providers/:id/inventories',
      access: read,
      handle: async ({ params, version }) =>
        allInventoriesReply(await readNamedProvider(db, params.id), version),
    }),
    route({
      method: 'PUT',
      path: '/resource_providers/:id/inventories',
      access: write,
      body: ALL_INVENTORIES,
      async handle({ params: { id }, body, version }) {
        const provider = await edit(id, { generation: body.resource_provider_generation }, (inventories) => {
          inventories.clear();
          for (const entry of parseInventories(id, body, version)) inventories.set(...entry);
        });
        return allInventoriesReply(provider, version);
      },
    }),
    route({
      method: 'POST',
      path: '/resource_providers/:id/inventories',
      access: write,
      body: strict({
        resource_class: Type.String({ pattern: NAME_PATTERN }),
        resource_provider_generation: optional(GENERATION),
        ...INVENTORY_FIELDS,
      }),
      async handle({ params: { id }, body, version, origin }) {
        const resourceClass = body.resource_class;
        // Upstream does not compare the generation here, and its clients send stale ones.
        const refusal = `Unable to create inventory for resource provider ${id}`;
        const provider = await edit(id, { refusal }, (inventories) => {
          const inventory = parseInventory(body, version, {
            action: 'create',
            providerId: id,
            resourceClass,
          });
          if (inventories.has(resourceClass)) {
            throw staleGeneration(`Update conflict: an inventory of ${resourceClass} already exists.`);
          }
          inventories.set(resourceClass, inventory);
        });
        const location = `${origin}${providerPath(provider.id)}/inventories/${resourceClass}`;
        const headers = { location, ...cacheHeaders(version, provider.updatedAt) };
        return new Reply({ status: 201, headers, body: oneInventoryView(provider, resourceClass) });
      },
    }),
    route({
      method: 'DELETE',
      path: '/resource_providers/:id/inventories',
      access: write,
      async handle({ params, version }) {
        if (!version.atLeast('1.5'))
          throw new ApiError(405, 'The method DELETE needs microversion 1.5 here.');
        await edit(params.id, {}, (inventories) => inventories.clear());
      },
    }),
    route({
      method: 'GET',
      path: '/resource_providers/:id/inventories/:resourceClass',
      access: read,
      async handle({ params, version }) {
        const provider = await readNamedProvider(db, params.id);
        return datedReply(version, provider.updatedAt, oneInventoryView(provider, params.resourceClass));
      },
    }),
    route({
      method: 'PUT',
      path: '/resource_providers/:id/inventories/:resourceClass',
      access: write,
      body: strict({ resource_provider_generation: GENERATION, ...INVENTORY_FIELDS }),
      async handle({ params: { id, resourceClass }, body, version }) {
        const provider = await edit(id, { generation: body.resource_provider_generation }, (inventories) => {
          const inventory = parseInventory(body, version, {
            action: 'update',
            providerId: id,
            resourceClass,
          });
          if (!inventories.has(resourceClass)) {
            classes.require(resourceClass);
            const lead = `No inventory record with resource class for resource provider ${id}`;
            throw badRequest(`${lead}: No inventory of class ${resourceClass} found.`);
          }
          inventories.set(resourceClass, inventory);
        });
        return datedReply(version, provider.updatedAt, oneInventoryView(provider, resourceClass));
      },
    }),
    route({
      method: 'DELETE',
      path: '/resource_providers/:id/inventories/:resourceClass',
      access: write,
      async handle({ params: { id, resourceClass } }) {
        await edit(id, {}, (inventories) => {
          if (!inventories.delete(resourceClass)) {
            throw notFound(`No inventory of class ${resourceClass} found for delete`);
          }
        });
      },
    }),
  ];
}
