export type Family = 'bridge' | 'inet';

/** A chain or a set in one of Berth's two tables. */
export interface NftObject {
  readonly family: Family;
  readonly kind: 'chain' | 'set';
  readonly name: string;
  readonly lines: readonly string[];
}

/** An object comes after those that it refers to. */
export type Ruleset = readonly NftObject[];

export const TABLE = 'berth';
/** An empty chain in each table. A transaction that names it fails if the table is gone. */
export const SENTINEL = 'present';
export const FAMILIES: readonly Family[] = ['bridge', 'inet'];

export function chain(family: Family, name: string, lines: readonly string[]): NftObject {
  return { family, kind: 'chain', name, lines };
}

export function listOf(items: Iterable<string | number>): string {
  return `{ ${[...new Set(items)].join(', ')} }`;
}

/** nft refuses an empty list, so without items there is no line. */
export function lineIfAny(items: readonly string[], line: (list: string) => string): string[] {
  return items.length > 0 ? [line(listOf(items))] : [];
}

const pathOf = ({ kind, family, name }: NftObject): string => `${kind} ${family} ${TABLE} ${name}`;

function definition({ family, kind, name, lines }: NftObject): string {
  return [`table ${family} ${TABLE} {`, `${kind} ${name} {`, ...lines, '}', '}'].join('\n');
}

/** The objects that `nft list` shows. Their lines match no ruleset's, so an amendment writes all of them anew. */
export function objectsIn(listing: string): Ruleset {
  return listing.split(/^(?=table )/m).flatMap((table) => {
    const family = table.split(' ', 2)[1] as Family;
    return [...table.matchAll(/^\t(chain|set) (\w+) \{/gm)].map(([, kind, name = '']) => {
      return { family, kind: kind as NftObject['kind'], name, lines: ['unknown'] };
    });
  });
}

/** One transaction that replaces the tables, whatever they hold. */
export function replacement(ruleset: Ruleset): string {
  const resets = FAMILIES.flatMap((family) => [
    `add table ${family} ${TABLE}`,
    `delete table ${family} ${TABLE}`,
  ]);
  return [...resets, ...ruleset.map(definition), ''].join('\n');
}

/** One transaction that touches only what differs. It is empty if nothing does. */
export function amendment(from: Ruleset, to: Ruleset): string {
  const before = new Map(from.map((object) => [pathOf(object), definition(object)]));
  const after = new Set(to.map(pathOf));
  const changed = to.filter((object) => before.get(pathOf(object)) !== definition(object));
  const gone = from.filter((object) => !after.has(pathOf(object))).reverse();
  if (changed.length + gone.length === 0) return '';
  const commands = [
    ...FAMILIES.map((family) => `flush ${pathOf(chain(family, SENTINEL, []))}`),
    ...[...changed, ...gone].map(pathOf).flatMap((path) => (before.has(path) ? [`flush ${path}`] : [])),
    ...changed.map(definition),
    ...gone.map((object) => `delete ${pathOf(object)}`),
  ];
  return commands.map((command) => `${command}\n`).join('');
}
