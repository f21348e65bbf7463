import {
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  LineCounter,
  parseDocument,
  visit,
  type YAMLMap,
} from 'yaml';
import { describeYamlFault } from '../../platform/index.ts';
import { UnreadableFile } from '../tables/problems.ts';

/** Bounds what aliases can make of a small file. */
const MAX_VALUES = 1_000_000;
const MAX_DEPTH = 16;

/** A YAML value with its line. Scalars stay the text that was typed, so that a MAC or a password is no number. */
export interface Tree {
  readonly line: number;
  readonly value: string | readonly Tree[] | ReadonlyMap<string, Tree>;
  readonly hasAnchor: boolean;
}

export function isList(value: Tree['value']): value is readonly Tree[] {
  return Array.isArray(value);
}

export function isMapping(value: Tree['value']): value is ReadonlyMap<string, Tree> {
  return value instanceof Map;
}

class TreeBuilder {
  readonly #lines: LineCounter;
  readonly #targets: ReadonlyMap<unknown, unknown>;
  #count = 0;

  constructor(lines: LineCounter, targets: ReadonlyMap<unknown, unknown>) {
    this.#lines = lines;
    this.#targets = targets;
  }

  build(node: unknown, depth: number): Tree {
    const line = this.#lineOf(node);
    if (++this.#count > MAX_VALUES || depth > MAX_DEPTH)
      throw this.#fault(node, 'is nested or repeated too much');
    if (isAlias(node)) {
      const target = this.#targets.get(node);
      if (!target)
        throw this.#fault(node, 'has an unknown alias. Put quotes around a value that begins with *');
      return { ...this.build(target, depth + 1), line };
    }
    const hasAnchor = isNode(node) && node.anchor !== undefined;
    if (isSeq(node)) return { line, hasAnchor, value: node.items.map((item) => this.build(item, depth + 1)) };
    if (isMap(node)) return { line, hasAnchor, value: this.#mapping(node, depth) };
    const value = isScalar(node) ? String(node.value ?? '') : '';
    const hasOwnTag = isScalar(node) && node.tag !== undefined && !node.tag.startsWith('tag:yaml.org');
    if (hasOwnTag || (hasAnchor && value === '')) {
      throw this.#fault(node, 'has a value that begins with ! or &. Put quotes around it');
    }
    return { line, hasAnchor, value };
  }

  #mapping(node: YAMLMap, depth: number): Map<string, Tree> {
    const own = new Map<string, Tree>();
    const merged: (readonly [string, Tree])[] = [];
    for (const { key, value } of node.items) {
      // In `{password: ab,cd}`, such a key is the rest of a password.
      if (!isScalar(key) || value === null) {
        throw this.#fault(key, 'has a key without a value. Put quotes around a value that holds , { or }');
      }
      const child = this.build(value, depth + 1);
      if (key.value !== '<<') {
        own.set(String(key.value), { ...child, line: this.#lineOf(key) });
        continue;
      }
      for (const source of isList(child.value) ? child.value : [child]) {
        if (!isMapping(source.value)) throw this.#fault(key, 'merges what is not a mapping');
        merged.unshift(...source.value);
      }
    }
    return new Map([...merged, ...own]);
  }

  #lineOf(node: unknown): number {
    return this.#lines.linePos(isNode(node) ? (node.range?.[0] ?? 0) : 0).line;
  }

  #fault(node: unknown, fault: string): UnreadableFile {
    return new UnreadableFile(`line ${this.#lineOf(node)} ${fault}`);
  }
}

export function parseTree(text: string): Tree {
  const lineCounter = new LineCounter();
  const document = parseDocument(text, { schema: 'failsafe', lineCounter });
  const [error] = document.errors;
  if (error) throw new UnreadableFile(describeYamlFault(error));

  // The library's own look-up walks the whole document for each alias.
  const anchors = new Map<string, unknown>();
  const targets = new Map<unknown, unknown>();
  visit(document, {
    Node(_, node) {
      if (isAlias(node)) targets.set(node, anchors.get(node.source));
      else if (node.anchor) anchors.set(node.anchor, node);
    },
  });
  return new TreeBuilder(lineCounter, targets).build(document.contents, 0);
}
