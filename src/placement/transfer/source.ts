import type { Static, TSchema } from 'typebox/type';
import { Microversion, StartupError } from '../../platform/index.ts';
import type { Stock } from '../model.ts';
import { NO_CONSUMER_TYPE } from '../wire.ts';
import { type ConsumerCopy, inconsistent, type ProviderCopy } from './snapshot.ts';
import { REPLIES } from './source-replies.ts';

/** The first with consumer generations. */
const OLDEST_VERSION = '1.28';
const NEWEST_VERSION = '1.39';
/** A claim between the two requests also makes them differ, but hardly this many times in a row. */
const USAGE_READINGS = 5;

/** GETs a path of the Placement to copy, and checks the answer. Resolves to nothing on a 404. */
export type SourceGet = <Schema extends TSchema>(
  path: string,
  schema: Schema,
  version: string | undefined,
) => Promise<Static<Schema> | undefined>;

export type ListedProvider = Pick<ProviderCopy, 'id' | 'name' | 'parentId' | 'generation'>;

function stockIn({ inventories }: Static<typeof REPLIES.inventories>): Map<string, Stock> {
  const stock = new Map<string, Stock>();
  for (const [resourceClass, inventory] of Object.entries(inventories)) {
    const { total, reserved, min_unit: minUnit, max_unit: maxUnit, step_size: stepSize } = inventory;
    const allocationRatio = inventory.allocation_ratio;
    stock.set(resourceClass, { total, reserved, minUnit, maxUnit, stepSize, allocationRatio, used: 0 });
  }
  return stock;
}

function distinct(items: readonly string[]): string[] {
  return [...new Set(items)];
}

/** A running Placement, seen through its API. It is only ever read. */
export class Source {
  readonly version: string;
  readonly #get: SourceGet;

  private constructor(get: SourceGet, version: string) {
    this.#get = get;
    this.version = version;
  }

  /** Picks the newest microversion that both sides speak. */
  static async open(get: SourceGet): Promise<Source> {
    const offered = (await get('/', REPLIES.versions, undefined))?.versions[0]?.max_version;
    if (offered === undefined) throw new StartupError('The source is no Placement: its root answers 404.');
    const newest = new Microversion(offered);
    if (!newest.atLeast(OLDEST_VERSION)) {
      const need = `The import needs ${OLDEST_VERSION} (Rocky), the first that gives consumer generations`;
      throw new StartupError(`The source speaks Placement only up to ${offered}. ${need}.`);
    }
    return new Source(get, newest.atLeast(NEWEST_VERSION) ? NEWEST_VERSION : offered);
  }

  async classes(): Promise<string[]> {
    const { resource_classes: classes } = await this.#list('/resource_classes', REPLIES.classes);
    return distinct(classes.map(({ name }) => name));
  }

  async traits(): Promise<string[]> {
    return distinct((await this.#list('/traits', REPLIES.traits)).traits);
  }

  async providers(): Promise<ListedProvider[]> {
    const { resource_providers: listed } = await this.#list('/resource_providers', REPLIES.providers);
    return listed.map(({ uuid, name, generation, parent_provider_uuid: parentId }) => {
      return { id: uuid, name, parentId, generation };
    });
  }

  /** Nothing if the provider has gone. Its stock shows nothing as used. */
  async provider(
    listed: ListedProvider,
  ): Promise<{ provider: ProviderCopy; consumerIds: string[] } | undefined> {
    const path = `/resource_providers/${listed.id}`;
    const inventories = await this.#get(`${path}/inventories`, REPLIES.inventories, this.version);
    const traits = await this.#get(`${path}/traits`, REPLIES.traits, this.version);
    const aggregates = await this.#get(`${path}/aggregates`, REPLIES.aggregates, this.version);
    const consumerIds = await this.#consumerIdsAt(path);
    if (!inventories || !traits || !aggregates || !consumerIds) return undefined;
    const provider = {
      ...listed,
      stock: stockIn(inventories),
      traits: distinct(traits.traits),
      aggregates: distinct(aggregates.aggregates),
    };
    return { provider, consumerIds };
  }

  /** Nothing if the consumer has gone. */
  async consumer(id: string): Promise<ConsumerCopy | undefined> {
    const reply = await this.#list(`/allocations/${id}`, REPLIES.consumer);
    const allocations = Object.entries(reply.allocations).flatMap(([providerId, { resources }]) => {
      return Object.entries(resources).map(([resourceClass, amount]) => ({
        providerId,
        resourceClass,
        amount,
      }));
    });
    if (allocations.length === 0) return undefined;
    const { project_id: projectId, user_id: userId, consumer_generation: generation } = reply;
    if (projectId === undefined || userId === undefined || generation === undefined) {
      throw inconsistent(`the consumer ${id} has allocations, but no owner or generation`);
    }
    const type = reply.consumer_type === NO_CONSUMER_TYPE ? null : (reply.consumer_type ?? null);
    return { id, projectId, userId, type, generation, allocations };
  }

  /** Placement does not list allocations that lack a consumer record, but they show in the usages. */
  async #consumerIdsAt(path: string): Promise<string[] | undefined> {
    for (let attempt = 1; ; attempt++) {
      const held = await this.#get(`${path}/allocations`, REPLIES.providerAllocations, this.version);
      const totals = await this.#get(`${path}/usages`, REPLIES.usages, this.version);
      if (!held || !totals) return undefined;
      const listed = (name: string): number =>
        Object.values(held.allocations).reduce((sum, { resources }) => sum + (resources[name] ?? 0), 0);
      const [name, used] = Object.entries(totals.usages).find(([each, total]) => total > listed(each)) ?? [];
      if (name === undefined) return Object.keys(held.allocations);
      if (attempt === USAGE_READINGS) {
        const remedy = 'Stop what writes to it, or run placement-manage db online_data_migrations there';
        throw inconsistent(
          `${path} uses ${used} ${name}, but lists allocations of ${listed(name)}. ${remedy}`,
        );
      }
    }
  }

  /** For the paths that answer even when they have nothing to list. */
  async #list<Schema extends TSchema>(path: string, schema: Schema): Promise<Static<Schema>> {
    const reply = await this.#get(path, schema, this.version);
    if (reply === undefined) throw new StartupError(`The source answers 404 to GET ${path}.`);
    return reply;
  }
}
