import type { ConsumerCopy, ProviderCopy, Snapshot } from './snapshot.ts';

export interface Difference {
  /** A line that says what differs, and what each side has. */
  readonly text: string;
  /** Two Placements that came to the same state by different ways differ in these alone. */
  readonly isGeneration: boolean;
}

/** What is to be compared of one thing, by the words for it. A fact that a side lacks is `none` there. */
type Facts = Map<string, string | number | null>;

function providerFacts(provider: ProviderCopy): Facts {
  const facts: Facts = new Map();
  facts.set('name', JSON.stringify(provider.name)).set('parent', provider.parentId);
  for (const [resourceClass, stock] of provider.stock) {
    const { total, reserved, minUnit, maxUnit, stepSize, allocationRatio } = stock;
    const units = `min_unit=${minUnit} max_unit=${maxUnit} step_size=${stepSize}`;
    const inventory = `total=${total} reserved=${reserved} ${units} allocation_ratio=${allocationRatio}`;
    facts
      .set(`inventory of ${resourceClass}`, inventory)
      .set(`usage of ${resourceClass}`, stock.used || null);
  }
  for (const trait of provider.traits) facts.set(`trait ${trait}`, 'set');
  for (const aggregate of provider.aggregates) facts.set(`aggregate ${aggregate}`, 'set');
  return facts.set('generation', provider.generation);
}

function consumerFacts(consumer: ConsumerCopy): Facts {
  const facts: Facts = new Map();
  facts.set('project', consumer.projectId).set('user', consumer.userId).set('type', consumer.type);
  for (const { providerId, resourceClass, amount } of consumer.allocations) {
    facts.set(`${resourceClass} of ${providerId}`, amount);
  }
  return facts.set('generation', consumer.generation);
}

function keysOfBoth(a: ReadonlyMap<string, unknown>, b: ReadonlyMap<string, unknown>): string[] {
  return [...new Set([...a.keys(), ...b.keys()])];
}

function* compareFacts(subject: string, atSource: Facts, inBerth: Facts): Iterable<Difference> {
  for (const fact of keysOfBoth(atSource, inBerth)) {
    const [theirs = null, ours = null] = [atSource.get(fact), inBerth.get(fact)];
    if (theirs === ours) continue;
    const text = `${subject}: ${fact}: ${theirs ?? 'none'} at the source, ${ours ?? 'none'} in Berth`;
    yield { text, isGeneration: fact === 'generation' };
  }
}

function* compareAll<Item>(
  atSource: ReadonlyMap<string, Item>,
  inBerth: ReadonlyMap<string, Item>,
  subjectOf: (item: Item) => string,
  factsOf: (item: Item) => Facts,
): Iterable<Difference> {
  for (const key of keysOfBoth(atSource, inBerth).sort()) {
    const [theirs, ours] = [atSource.get(key), inBerth.get(key)];
    if (theirs && ours) yield* compareFacts(subjectOf(theirs), factsOf(theirs), factsOf(ours));
    else if (theirs) yield { text: `${subjectOf(theirs)}: only at the source`, isGeneration: false };
    else if (ours) yield { text: `${subjectOf(ours)}: only in Berth`, isGeneration: false };
  }
}

function compareNames(
  kind: string,
  atSource: readonly string[],
  inBerth: readonly string[],
): Iterable<Difference> {
  const byName = (names: readonly string[]): Map<string, string> =>
    new Map(names.map((name) => [name, name]));
  const subjectOf = (name: string): string => `${kind} ${name}`;
  return compareAll(byName(atSource), byName(inBerth), subjectOf, () => new Map());
}

export function compareSnapshots(source: Snapshot, berth: Snapshot): Difference[] {
  return [
    ...compareNames('resource class', source.classes, berth.classes),
    ...compareNames('trait', source.traits, berth.traits),
    ...compareAll(
      source.providers,
      berth.providers,
      ({ id, name }) => `provider ${name} (${id})`,
      providerFacts,
    ),
    ...compareAll(source.consumers, berth.consumers, ({ id }) => `consumer ${id}`, consumerFacts),
  ];
}
