import { type ApiError, badRequest, canonicalUuid, type Microversion } from '../../platform/index.ts';
import type { Context } from '../context.ts';
import type { Conditions, Terms } from '../search/query.ts';

/** Every value of each query parameter. */
export type Parameters = Readonly<Record<string, readonly string[] | undefined>>;

interface TraitSyntax {
  readonly forbidden: boolean;
  readonly anyOf: boolean;
}

// The refusals in this file keep upstream's phrases, which clients match.

function invalidQuery(reason: string): ApiError {
  return badRequest(`Invalid query string parameters: ${reason}`);
}

export function splitList(text: string): string[] {
  return text.split(',').map((item) => item.trim());
}

function parseResources(text: string): Map<string, number> {
  const resources = new Map<string, number>();
  for (const item of text.split(',')) {
    const [name = '', amountText, ...extra] = item.split(':');
    if (amountText === undefined || extra.length > 0) {
      const form = 'Expected resources query string parameter in form: ?resources=VCPU:2,MEMORY_MB:1024.';
      const got = text.trim() === '' ? 'empty string' : item;
      throw badRequest(`Badly formed resources parameter. ${form} Got: ${got}.`);
    }
    if (!/^\s*[+-]?\d+\s*$/.test(amountText)) {
      throw badRequest(`Requested resource ${name} expected positive integer amount. Got: ${amountText}.`);
    }
    const amount = Number(amountText);
    if (amount < 1) throw badRequest(`Requested resource ${name} requires amount >= 1. Got: ${amount}.`);
    resources.set(name, amount);
  }
  return resources;
}

function parseAnyTrait(text: string, syntax: TraitSyntax): string[] {
  const form = "The format 'in:HW_CPU_X86_VMX,CUSTOM_MAGIC'";
  if (!syntax.anyOf) throw invalidQuery(`${form} only supported since microversion 1.39. Got: ${text}`);
  const names = splitList(text.slice('in:'.length));
  if (names.includes('')) throw invalidQuery(`${form} takes no empty name. Got an empty trait in: ${text}`);
  if (names.some((name) => name.startsWith('!'))) {
    throw invalidQuery(`${form} does not support forbidden traits. Got: ${text}`);
  }
  return names;
}

export function parseTraits(values: readonly string[], syntax: TraitSyntax): Terms {
  const required: string[][] = [];
  const forbidden: string[] = [];
  const example = `HW_CPU_X86_VMX,${syntax.forbidden ? '!' : ''}CUSTOM_MAGIC`;
  const expected = `Expected 'required' parameter value of the form: ${example}.`;
  for (const text of values) {
    if (text.startsWith('in:')) {
      required.push(parseAnyTrait(text, syntax));
      continue;
    }
    for (const item of splitList(text)) {
      const name = item.replace(/^!+/, '');
      if (name === '') throw invalidQuery(`${expected} Got an empty trait in: ${text}`);
      if (name === item) required.push([name]);
      else if (syntax.forbidden) forbidden.push(name);
      else throw invalidQuery(`${expected} Got: ${text}`);
    }
  }
  return { required, forbidden };
}

function parseAggregates(key: string, values: readonly string[], version: Microversion): Terms {
  if (values.length > 1 && !version.atLeast('1.24'))
    throw badRequest(`Multiple ${key} parameters are not supported`);
  const required: string[][] = [];
  const forbidden: string[] = [];
  for (const text of values) {
    const [, negation, keyword, list = ''] = /^(!?)(in:)?(.*)$/s.exec(text) ?? [];
    const ids = list.split(',');
    if (ids.length > 1 && !keyword) {
      const rule = "must be prefixed with the 'in:' or '!in:' keyword using the valid microversion.";
      throw badRequest(`Multiple values for 'member_of' ${rule} Got: ${text}`);
    }
    const bad = ids.find((id) => canonicalUuid(id) === undefined);
    if (bad !== undefined)
      throw invalidQuery(`Expected 'member_of' parameter to contain valid UUID(s). Got: ${bad}`);
    if (!negation) required.push(ids);
    else if (version.atLeast('1.32')) forbidden.push(...ids);
    else throw badRequest(`Forbidden ${key} parameters are not supported in the specified microversion`);
  }
  return { required, forbidden };
}

function parseInTree(text: string): string {
  const id = canonicalUuid(text.trim());
  if (id === undefined)
    throw invalidQuery(`Expected 'in_tree' parameter to be a format of uuid. Got: ${text}`);
  return id;
}

/** `resources`, `required`, `member_of` and `in_tree`, with one suffix. */
export function parseConditions(parameters: Parameters, suffix: string, version: Microversion): Conditions {
  const resources = parameters[`resources${suffix}`]?.at(-1);
  const inTree = parameters[`in_tree${suffix}`]?.at(-1);
  const required = parameters[`required${suffix}`] ?? [];
  const syntax = { forbidden: version.atLeast('1.22'), anyOf: version.atLeast('1.39') };
  const memberOf = `member_of${suffix}`;
  return {
    resources: resources === undefined ? new Map() : parseResources(resources),
    traits: parseTraits(syntax.anyOf ? required : required.slice(-1), syntax),
    aggregates: parseAggregates(memberOf, parameters[memberOf] ?? [], version),
    inTree: inTree === undefined ? undefined : parseInTree(inTree),
  };
}

export function checkTraitNames({ traits }: Context, { required, forbidden }: Terms): void {
  for (const names of [...required, forbidden])
    traits.check(names, 'Invalid trait(s) in "required" parameter');
}

export function checkNames(context: Context, conditions: Conditions): void {
  context.classes.check(conditions.resources.keys(), 'Invalid resource class in resources parameter');
  checkTraitNames(context, conditions.traits);
}
