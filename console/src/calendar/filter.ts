export const OPERATORS = { '==': '=', '!=': '≠', '>=': '≥', '<=': '≤', '>': '>', '<': '<' } as const;

export type Condition = readonly [operator: keyof typeof OPERATORS, property: string, value: string];

function isCondition(value: unknown): value is Condition {
  if (!Array.isArray(value) || value.length !== 3) return false;
  return value.every((part) => typeof part === 'string') && Object.hasOwn(OPERATORS, value[0] ?? '');
}

/** From the address, where anything may stand. */
export function conditionsIn(text: string): Condition[] {
  try {
    return JSON.parse(text).filter(isCondition);
  } catch {
    return [];
  }
}

export function describeCondition([operator, property, value]: Condition): string {
  return `${property} ${OPERATORS[operator]} ${value}`;
}

export function describeFilter(conditions: readonly Condition[]): string {
  return conditions.length > 0 ? `With ${conditions.map(describeCondition).join(' and ')}` : 'Of any kind';
}
