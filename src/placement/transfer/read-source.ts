import { groupBy, StartupError } from '../../platform/index.ts';
import { stockOf } from '../model.ts';
import { STANDARD_CLASSES } from '../names/standard-classes.ts';
import { STANDARD_TRAITS } from '../names/standard-traits.ts';
import {
  type ConsumerCopy,
  inconsistent,
  type ProviderCopy,
  parentsFirst,
  type Snapshot,
} from './snapshot.ts';
import type { ListedProvider, Source } from './source.ts';

const CONCURRENT_REQUESTS = 8;
const MAX_ROUNDS = 8;

export type Progress = (stage: string, done: number, total: number) => void;

/** Works through the items a few at a time. After a failure, no more are begun. */
async function visitAll<Item>(
  items: readonly Item[],
  report: (done: number, total: number) => void,
  visit: (item: Item) => Promise<void>,
): Promise<void> {
  const waiting = items.toReversed();
  let done = 0;
  const work = async (): Promise<void> => {
    for (let item = waiting.pop(); item !== undefined; item = waiting.pop()) {
      await visit(item);
      report(++done, items.length);
    }
  };
  report(0, items.length);
  await Promise.all(Array.from({ length: CONCURRENT_REQUESTS }, work)).finally(() => waiting.splice(0));
}

/**
 * Placement offers no snapshot, but all that adds to a provider or changes it shows in the list of providers. So what
 * was read between two equal lists belongs together, and what differs between them is read again. Only the release of
 * a whole consumer leaves no trace there: the copy may keep one that has just gone, never one whose room was reused.
 */
class Reading {
  readonly providers = new Map<string, ProviderCopy>();
  readonly consumers = new Map<string, ConsumerCopy>();
  readonly #source: Source;

  constructor(source: Source) {
    this.#source = source;
  }

  /** Returns whether all that had been read was still true. */
  async catchUp(progress: Progress): Promise<boolean> {
    const listed = await this.#source.providers();
    const outdated = listed.filter((provider) => !this.#isCurrent(provider));
    const current = new Set(listed.filter((provider) => this.#isCurrent(provider)).map(({ id }) => id));
    for (const id of this.providers.keys()) if (!current.has(id)) this.providers.delete(id);
    const consumerIds = new Set<string>();
    for (const { id, allocations } of this.consumers.values()) {
      if (allocations.some(({ providerId }) => !current.has(providerId))) consumerIds.add(id);
    }
    if (outdated.length === 0 && consumerIds.size === 0) return true;

    await visitAll(outdated, progress.bind(null, 'providers'), async (entry) => {
      const found = await this.#source.provider(entry);
      if (!found) return;
      this.providers.set(entry.id, found.provider);
      for (const id of found.consumerIds) consumerIds.add(id);
    });
    await visitAll([...consumerIds], progress.bind(null, 'consumers'), async (id) => {
      const consumer = await this.#source.consumer(id);
      if (consumer) this.consumers.set(id, consumer);
      else this.consumers.delete(id);
    });
    return false;
  }

  #isCurrent({ id, name, parentId, generation }: ListedProvider): boolean {
    const known = this.providers.get(id);
    return known?.generation === generation && known.name === name && known.parentId === parentId;
  }
}

function addUpUsage({ providers, consumers }: Reading): void {
  for (const { id, allocations } of consumers.values()) {
    for (const { providerId, resourceClass, amount } of allocations) {
      const stock = providers.get(providerId)?.stock;
      const before = stock?.get(resourceClass);
      if (!stock || !before) {
        throw inconsistent(`the consumer ${id} holds ${resourceClass} of ${providerId}, which has none`);
      }
      stock.set(resourceClass, stockOf(before, before.used + amount));
    }
  }
}

function checkProviders(providers: Snapshot['providers'], classes: Set<string>, traits: Set<string>): void {
  parentsFirst(providers);
  for (const [name, bearers] of groupBy([...providers.values()], (provider) => provider.name)) {
    if (bearers.length > 1)
      throw inconsistent(`${bearers.length} providers are named ${JSON.stringify(name)}`);
  }
  for (const provider of providers.values()) {
    const unlisted =
      [...provider.stock.keys()].find((name) => !classes.has(name)) ??
      provider.traits.find((name) => !traits.has(name));
    if (unlisted) throw inconsistent(`the provider ${provider.id} has ${unlisted}, which it does not list`);
  }
}

/** Reads all that the source holds, as it was at one moment. Throws if it does not hold still for long enough. */
export async function readSource(source: Source, progress: Progress): Promise<Snapshot> {
  const reading = new Reading(source);
  for (let round = 0; round < MAX_ROUNDS; round++) {
    // The names come before the list that confirms the rest, so that they cover all that it uses.
    const [classes, traits] = [await source.classes(), await source.traits()];
    const report: Progress = (stage, done, total) =>
      progress(round > 0 ? `changed ${stage}` : stage, done, total);
    if (!(await reading.catchUp(report))) continue;

    checkProviders(reading.providers, new Set(classes), new Set(traits));
    addUpUsage(reading);
    return {
      classes: classes.filter((name) => !STANDARD_CLASSES.includes(name)),
      traits: traits.filter((name) => !STANDARD_TRAITS.includes(name)),
      providers: reading.providers,
      consumers: reading.consumers,
    };
  }
  throw new StartupError(
    'The source keeps changing while it is read. Stop what writes to it, and try again.',
  );
}
