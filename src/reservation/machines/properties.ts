import { randomUUID } from 'node:crypto';
import { policy } from '../../identity/index.ts';
import {
  allows,
  type Caller,
  flag,
  invalidField,
  notFound,
  type Reader,
  type Transaction,
} from '../../platform/index.ts';
import type { Reservations } from '../context.ts';
import { type PropertyRow, sql } from '../schema.ts';
import { type Condition, isNumber, parseFilter } from './filter.ts';
import { BUILT_IN_PROPERTIES } from './machine.ts';

const COUNTS = ['vcpus', 'memory_mb', 'local_gb'];
const MOST_NAMES_TOLD = 40;

export async function privateNames(reader: Reader): Promise<Set<string>> {
  const rows = await reader.run<{ name: string }>(
    'select name from machine_properties where is_private = 1',
    [],
  );
  return new Set(rows.map(({ name }) => name));
}

/** Those that the caller may neither see nor book by. */
export async function hiddenFrom(reader: Reader, caller: Caller): Promise<Set<string>> {
  return allows(caller, policy.reservableMachine.read) ? new Set() : privateNames(reader);
}

/** The different values that the machines have, as text and by the property's name. */
export function valuesByName({ pool }: Reservations): Map<string, Set<string>> {
  const byName = new Map<string, Set<string>>();
  for (const { properties } of pool.all()) {
    for (const [name, value] of properties) {
      byName.set(name, (byName.get(name) ?? new Set<string>()).add(String(value)));
    }
  }
  return byName;
}

function exists({ pool }: Reservations, name: string): boolean {
  const isBuiltIn = BUILT_IN_PROPERTIES.some((builtIn) => builtIn === name);
  return isBuiltIn || pool.all().some(({ properties }) => properties.has(name));
}

/** A count always does. Another property does when it is put in order, and has only numbers for values. */
function needsNumber({ pool }: Reservations, [operator, name]: Condition): boolean {
  if (COUNTS.includes(name)) return true;
  if (operator === '==' || operator === '!=') return false;
  const values = pool.all().flatMap(({ properties }) => properties.get(name) ?? []);
  return values.length > 0 && values.every(isNumber);
}

/** A filter on a property that no machine has is far more likely a slip than a wish for nothing. */
export function readFilter(
  rs: Reservations,
  hidden: ReadonlySet<string>,
  field: string,
  text: string,
): Condition[] {
  const conditions = parseFilter(field, text);
  for (const condition of conditions) {
    const [, name, value] = condition;
    if (hidden.has(name) || !exists(rs, name)) {
      const known = [...new Set([...BUILT_IN_PROPERTIES, ...valuesByName(rs).keys()])];
      const told = known
        .filter((each) => !hidden.has(each))
        .sort()
        .slice(0, MOST_NAMES_TOLD);
      throw invalidField(field, `No machine has the property ${name}. There are ${told.join(', ')}.`);
    }
    if (!isNumber(value) && needsNumber(rs, condition)) {
      throw invalidField(field, `${name} is a number, and '${value}' is not.`);
    }
  }
  return conditions;
}

export function setPrivate(
  rs: Reservations,
  tx: Transaction,
  name: string,
  isPrivate: boolean,
): Promise<PropertyRow> {
  if (!exists(rs, name)) throw notFound(`No machine has the property ${name}.`);
  const now = rs.clock.now();
  const change = { is_private: flag(isPrivate), updated_at: now };
  return sql(tx)
    .insertInto('machine_properties')
    .values({ id: randomUUID(), name, created_at: now, ...change })
    .onConflict((row) => row.column('name').doUpdateSet(change))
    .returningAll()
    .executeTakeFirstOrThrow();
}
