import { BoundedCache, type Microversion } from '../../platform/index.ts';
import type { Slot } from '../search/plan.ts';
import type { Candidate } from '../search/tree-search.ts';

const TEMPLATES_KEPT = 1000;

/** JSON with gaps. Each part is followed by the id of the provider in one slot. */
interface Template {
  readonly parts: readonly { readonly text: string; readonly slot: number }[];
  readonly end: string;
}

/** For each slot, the first slot that has the same provider. */
type Pattern = readonly number[];

/** The wire form of one allocation request, with `@slot@` in place of each provider's id. */
function requestView(slots: readonly Slot[], pattern: Pattern, version: Microversion): object {
  const allocations = new Map<string, { resources: Record<string, number> }>();
  const mappings = new Map<string, string[]>();
  for (const { number, suffix, role } of slots) {
    const gap = `@${pattern[number]}@`;
    mappings.set(suffix, [...new Set([...(mappings.get(suffix) ?? []), gap])]);
    for (const [resourceClass, amount] of role.group.resources) {
      const { resources } = allocations.get(gap) ?? { resources: {} };
      resources[resourceClass] = (resources[resourceClass] ?? 0) + amount;
      allocations.set(gap, { resources });
    }
  }
  if (!version.atLeast('1.12')) {
    return {
      allocations: [...allocations].map(([uuid, held]) => ({ resource_provider: { uuid }, ...held })),
    };
  }
  const shown = version.atLeast('1.34') ? { mappings: Object.fromEntries(mappings) } : {};
  return { allocations: Object.fromEntries(allocations), ...shown };
}

function templateOf(view: object): Template {
  const pieces = JSON.stringify(view).split('@');
  const parts = [];
  for (let at = 0; at + 1 < pieces.length; at += 2)
    parts.push({ text: pieces[at] ?? '', slot: Number(pieces[at + 1]) });
  return { parts, end: pieces.at(-1) ?? '' };
}

/**
 * Writes the candidates of one query. They mostly differ only in their providers' ids, so the JSON is made once
 * for each way in which slots share providers. No name or suffix can contain an `@`.
 */
export class RequestWriter {
  readonly #slots: readonly Slot[];
  readonly #version: Microversion;
  readonly #templates = new BoundedCache<Template>(TEMPLATES_KEPT);
  readonly #pattern: number[] = [];
  #template: Template | undefined;

  constructor(slots: readonly Slot[], version: Microversion) {
    this.#slots = slots;
    this.#version = version;
  }

  jsonOf(candidate: Candidate): string {
    const { parts, end } = this.#templateFor(candidate);
    let json = '';
    for (const { text, slot } of parts) json += text + candidate[slot]?.provider.id;
    return json + end;
  }

  #templateFor(candidate: Candidate): Template {
    const pattern = this.#pattern;
    for (let slot = 0; slot < candidate.length; slot++) {
      const first = candidate.indexOf(candidate[slot] as Candidate[number]);
      if (pattern[slot] !== first) this.#template = undefined;
      pattern[slot] = first;
    }
    if (this.#template) return this.#template;
    const key = pattern.join();
    this.#template = this.#templates.get(key) ?? templateOf(requestView(this.#slots, pattern, this.#version));
    this.#templates.set(key, this.#template);
    return this.#template;
  }
}
