import { keyOf } from '../tables/headings.ts';
import { type Problem, UnreadableFile } from '../tables/problems.ts';
import { knownColumn, looksSecret, slotOf } from './columns.ts';
import { chooseColumns, type Entry, type Heading } from './entry.ts';
import { isList, isMapping, parseTree, type Tree } from './yaml-tree.ts';

const NODE_LISTS = ['nodes', 'servers', 'machines', 'hosts'];
const NIC_LISTS = ['nics', 'ports', 'interfaces'];
/** Ironic's wrappers, whose keys say enough by themselves. */
const WRAPPERS = ['driverinfo', 'locallinkconnection'];
/** What these mean inside a NIC. */
const NIC_KEYS: ReadonlyMap<string, string> = new Map([
  ['address', 'mac'],
  ['port', 'switch port'],
  ['network', 'physical network'],
]);
const NULL = /^(~|null|Null|NULL)$/;

type Mapping = ReadonlyMap<string, Tree>;

function textOf({ value }: Tree): string {
  if (typeof value === 'string') return NULL.test(value) ? '' : value;
  if (isList(value)) return value.map(textOf).join(', ');
  return JSON.stringify(Object.fromEntries([...value].map(([key, child]) => [key, textOf(child)])));
}

function nicHeading(key: string, index: number): string {
  const heading = NIC_KEYS.get(keyOf(key)) ?? key;
  const meaning = knownColumn(`${heading} 1`)?.meaning;
  return meaning ? `${heading} ${index + 1}` : `property:nic ${index + 1} ${key}`;
}

/** Inside `properties`, a key such as `owner` is only a property. */
function propertyHeading(key: string): string {
  const meaning = knownColumn(key)?.meaning ?? '';
  return ['cpus', 'memory', 'disk', 'rootDevice', 'architecture'].includes(meaning) ? key : `property:${key}`;
}

/** An unknown key there is no property, and keeps the prefix that says so. */
function driverInfoHeading(key: string): string {
  return knownColumn(key) ? key : `driver_info.${key}`;
}

function* headingsOfValue(heading: string, tree: Tree): Generator<Heading> {
  const { line, value } = tree;
  const meaning = knownColumn(heading)?.meaning;
  if (meaning === 'password' || looksSecret(heading)) {
    if (typeof value !== 'string') throw new UnreadableFile(`line ${line} needs quotes around its password`);
    yield { heading, line, values: [value] };
  } else if (isMapping(value) && meaning !== 'rootDevice' && keyOf(heading) !== 'propertycapabilities') {
    yield* headingsOf(
      value,
      keyOf(heading) === 'properties' ? propertyHeading : (key) => `${heading} ${key}`,
    );
  } else if (isList(value) && value.some((item) => typeof item.value !== 'string')) {
    const isOfNics = NIC_LISTS.includes(keyOf(heading)) || meaning === 'mac';
    for (const [index, item] of value.entries()) {
      if (isOfNics && isMapping(item.value)) yield* headingsOf(item.value, (key) => nicHeading(key, index));
      else yield* headingsOfValue(`${isOfNics ? 'mac' : heading} ${index + 1}`, item);
    }
  } else {
    const isMacList = isList(value) && NIC_LISTS.includes(keyOf(heading));
    yield { heading: isMacList ? 'macs' : heading, line, values: [textOf(tree)] };
  }
}

/** Flattens nested keys into the headings that a table would have: `bmc: {user: x}` is `bmc user`. */
function* headingsOf(mapping: Mapping, name: (key: string) => string): Generator<Heading> {
  for (const [key, child] of mapping) {
    if (!WRAPPERS.includes(keyOf(key)) || !isMapping(child.value)) yield* headingsOfValue(name(key), child);
    else yield* headingsOf(child.value, keyOf(key) === 'driverinfo' ? driverInfoHeading : name);
  }
}

function entryOf(line: number, mapping: Mapping, problems: Problem[]): Entry {
  const headings = [...headingsOf(mapping, (key) => key)];
  const columns = chooseColumns(headings, problems);
  const settings = headings.flatMap(({ heading, line, values: [text = ''] }, index) => {
    const column = columns[index];
    return column ? [{ column, heading, text, line }] : [];
  });
  return { line, settings, isPartial: columns.includes(undefined) };
}

function withDefaults(entry: Entry, defaults: Entry): Entry {
  const bySlot = new Map(
    [...defaults.settings, ...entry.settings].map((each) => [slotOf(each.column), each]),
  );
  return {
    line: entry.line,
    settings: [...bySlot.values()],
    isPartial: entry.isPartial || defaults.isPartial,
  };
}

/** A list of nodes, or a mapping from each one's name to the rest. */
function itemsOf({ value, line }: Tree): readonly Tree[] {
  if (isList(value)) return value;
  if (value === '') return [];
  if (!isMapping(value)) throw new UnreadableFile(`line ${line} should start a list of nodes`);
  return [...value].map(([name, item]) => {
    if (item.value !== '' && !isMapping(item.value)) return item;
    const fields = item.value === '' ? [] : item.value;
    return { ...item, value: new Map([['name', { ...item, value: name }], ...fields]) };
  });
}

function sectionsOf(root: Tree, problems: Problem[]): { nodes: Tree; defaults: Mapping } {
  if (!isMapping(root.value)) return { nodes: root, defaults: new Map() };
  let nodes: Tree | undefined;
  let defaults: Mapping = new Map();
  for (const [key, child] of root.value) {
    if (NODE_LISTS.includes(keyOf(key)) && !nodes) nodes = child;
    else if (keyOf(key) === 'defaults' && isMapping(child.value)) defaults = child.value;
    else if (!child.hasAnchor && child.value !== '') {
      problems.push({
        line: child.line,
        message: 'Only one "nodes" and one mapping "defaults" belong at the top.',
      });
    }
  }
  if (!nodes) throw new UnreadableFile('it is not a list of nodes, and has no key "nodes"');
  return { nodes, defaults };
}

export function yamlEntries(text: string, problems: Problem[]): Entry[] {
  const sections = sectionsOf(parseTree(text), problems);
  const defaults = entryOf(1, sections.defaults, problems);
  return itemsOf(sections.nodes).flatMap(({ line, value }) => {
    if (isMapping(value)) return [withDefaults(entryOf(line, value, problems), defaults)];
    if (value !== '') problems.push({ line, message: 'A node needs keys and values, such as "name: n1".' });
    return [];
  });
}
