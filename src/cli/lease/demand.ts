import { StartupError } from '../../platform/index.ts';
import { type Condition, filterOf } from '../../portable/index.ts';

const CONDITION = /^([^=!<>\s][^=!<>]*)(==|!=|<=|>=|=|<|>)\s*([^=<>\s].*)$/;

export interface DemandFlags {
  readonly count?: string;
  readonly where?: readonly string[];
  readonly machine?: readonly string[];
  readonly flavor?: string;
}

/** So many machines or instances that pass one filter. Each becomes a reservation. */
export interface Demand {
  readonly count: number;
  /** In Blazar's form: JSON, or empty for any machine. */
  readonly filter: string;
}

function conditionIn(text: string): Condition {
  const [, property, operator, value] = CONDITION.exec(text.trim()) ?? [];
  if (property === undefined || operator === undefined || value === undefined) {
    throw new StartupError(
      `Bad --where: '${text}' is not a property, one of = != < <= > >=, and a value. ` +
        "In a shell, < and > need quotes: --where 'vcpus>=32'.",
    );
  }
  return [operator === '=' ? '==' : operator, property.trim(), value];
}

export function countIn(flag: string, text: string): number {
  if (!/^[1-9]\d{0,8}$/.test(text))
    throw new StartupError(`Bad ${flag}: '${text}' is not a whole number above 0.`);
  return Number(text);
}

/** A filter has no "or", so each machine that is named is a demand of its own. */
export function demandsIn({ count = '1', where = [], machine = [] }: DemandFlags): Demand[] {
  const conditions = where.map(conditionIn);
  if (machine.length === 0) return [{ count: countIn('--count', count), filter: filterOf(conditions) }];
  return [...new Set(machine)].map((name) => ({
    count: 1,
    filter: filterOf([['==', 'hypervisor_hostname', name], ...conditions]),
  }));
}
