import { invalidField } from '../../platform/index.ts';
import type { Properties } from './machine.ts';

const OPERATORS = ['==', '!=', '<', '<=', '>', '>='] as const;
const NUMBER = /^-?\d+(\.\d+)?$/;
/** A number, perhaps with a unit, such as `40GB`. */
const QUANTITY = /^(-?\d+(?:\.\d+)?) ?([a-z]*)$/i;
const MOST_CONDITIONS = 200;
const DEEPEST_NESTING = 8;
const FORM = 'A filter is "" or JSON such as [">=", "$vcpus", "4"] or ["and", FILTER, FILTER].';

/** No filter can have `unset or`. It is for what Berth adds itself. */
type Operator = (typeof OPERATORS)[number] | 'unset or';
export type Condition = readonly [operator: Operator, property: string, value: string];

/** Says what is wrong with a part of a filter. */
class Malformed extends Error {}

function conditionsOf(filter: unknown, depth: number): Condition[] {
  if (!Array.isArray(filter)) throw new Malformed(`It has something other than a list. ${FORM}`);
  if (depth > DEEPEST_NESTING) throw new Malformed(`It is nested more than ${DEEPEST_NESTING} deep.`);
  const [first, ...operands] = filter;
  if (first === undefined && depth === 0) return [];
  if (first === 'and' && operands.length > 0)
    return operands.flatMap((each) => conditionsOf(each, depth + 1));

  const operator = OPERATORS.find((known) => known === (first === '=' ? '==' : first));
  if (!operator) {
    const given = typeof first === 'string' ? `'${first.slice(0, 20)}' is not` : 'A list must begin with';
    throw new Malformed(`${given} one of ${OPERATORS.join(' ')}, or "and" with filters after it.`);
  }
  const [name, value] = operands;
  if (operands.length !== 2) throw new Malformed(`${operator} takes a property and a value. ${FORM}`);
  if (typeof name !== 'string' || !/^\$./.test(name)) {
    throw new Malformed(`The property after ${operator} must be a name that begins with $.`);
  }
  if ((typeof value !== 'string' && typeof value !== 'number') || value === '') {
    throw new Malformed(`The value for ${name} must be text that is not empty.`);
  }
  return [[operator, name.slice(1), String(value)]];
}

/** Blazar's filter, as the conditions that must all hold. */
export function parseFilter(field: string, text: string): Condition[] {
  if (text.trim() === '') return [];
  try {
    const conditions = conditionsOf(JSON.parse(text), 0);
    if (conditions.length <= MOST_CONDITIONS) return conditions;
    throw new Malformed(`It has more than ${MOST_CONDITIONS} conditions.`);
  } catch (error) {
    throw invalidField(field, error instanceof Malformed ? error.message : `It is not valid JSON. ${FORM}`);
  }
}

export function isNumber(value: string | number): boolean {
  return typeof value === 'number' || NUMBER.test(value);
}

/**
 * Below, at or above zero. Quantities are ordered as numbers, where text would put 16 before 4. One has no order with
 * another unit or with text, and the NaN for that fails every comparison.
 */
function compare(has: string | number, wanted: string): number {
  if (isNumber(has) && isNumber(wanted)) return Number(has) - Number(wanted);
  const [own, other] = [QUANTITY.exec(String(has)), QUANTITY.exec(wanted)];
  if (own || other) return own?.[2] === other?.[2] ? Number(own?.[1]) - Number(other?.[1]) : Number.NaN;
  if (String(has) === wanted) return 0;
  return String(has) < wanted ? -1 : 1;
}

function isEqual(has: string | number, wanted: string): boolean {
  return typeof has === 'number' ? compare(has, wanted) === 0 : has === wanted;
}

/** A machine that lacks the property meets no condition on it, `!=` included. */
export function meets(properties: Properties, [operator, name, wanted]: Condition): boolean {
  const has = properties.get(name);
  if (has === undefined) return operator === 'unset or';
  switch (operator) {
    case 'unset or':
    case '==':
      return isEqual(has, wanted);
    case '!=':
      return !isEqual(has, wanted);
    case '<':
      return compare(has, wanted) < 0;
    case '<=':
      return compare(has, wanted) <= 0;
    case '>':
      return compare(has, wanted) > 0;
    case '>=':
      return compare(has, wanted) >= 0;
  }
}

function describeCondition([operator, name, value]: Condition): string {
  return operator === 'unset or' ? `${name} ${value} for the image` : `${name} ${operator} ${value}`;
}

export function describeConditions(conditions: readonly Condition[]): string {
  return conditions.map(describeCondition).join(' and ');
}
