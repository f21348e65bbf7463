import { BadValue, type Problem } from '../tables/problems.ts';
import { type Column, columnOf, type Meaning, mentionsBmc, propertyColumn, slotOf } from './columns.ts';
import { isAddress } from './values.ts';

/** One thing that a file says of a node. */
export interface Setting {
  readonly column: Column;
  readonly heading: string;
  readonly text: string;
  readonly line: number;
}

/** A row of a table, or an item of a YAML list. Settings may be empty. */
export interface Entry {
  readonly line: number;
  readonly settings: readonly Setting[];
  /** Some of it could not be read, and a problem says so. */
  readonly isPartial: boolean;
}

export interface Heading {
  readonly heading: string;
  readonly line: number;
  readonly values: readonly string[];
}

/** A vague heading has its meaning only above such a value: `CPU` may give a count, or a model. */
const TELLING_VALUES: Partial<Record<Meaning, RegExp>> = {
  driver: /ipmi|redfish|fake/i,
  port: /^\d/,
  system: /^\/redfish/i,
  mac: /([0-9a-f]{2}[:.-]?){4}/i,
  bootMode: /efi|bios|legacy/i,
  cpus: /^[\d.,]+$/,
  disk: /^[\d.,\s]+([mgt]i?b?)?$/i,
};

function isVague(column: Column | undefined): boolean {
  return column !== undefined && column.meaning !== 'property' && column.isVague;
}

/** `Port` is the BMC's or the switch's. */
function portColumn(columns: readonly (Column | undefined)[], index: number): Column | undefined {
  const meanings = columns.map((column) => column?.meaning);
  const before = columns[index - 1];
  if (!meanings.includes('switch') || meanings.includes('switchPort')) return columns[index];
  if (before?.meaning === 'switch') return { ...before, meaning: 'switchPort' };
  if (before?.meaning === 'address') return columns[index];
  throw new BadValue('may be the port of the BMC or of the switch. Name it "BMC port" or "switch port"');
}

function settleVague(
  columns: readonly (Column | undefined)[],
  index: number,
  { heading, values }: Heading,
): Column | undefined {
  const column = columns[index]?.meaning === 'port' ? portColumn(columns, index) : columns[index];
  if (!column || column.meaning === 'property') return column;
  const telling = TELLING_VALUES[column.meaning];
  const filled = values.filter((value) => value !== '');
  const fits = !telling || filled.length === 0 || filled.some((value) => telling.test(value));
  const isTaken = columns.some((other) => other && !isVague(other) && slotOf(other) === slotOf(column));
  return fits && !isTaken ? column : propertyColumn(heading);
}

/** `IP Address` beside `BMC IPv4` is the host's own, which must not be sent the BMC's password. */
function refuseIfOtherIsBmc(columns: readonly (Column | undefined)[], headings: readonly Heading[]): void {
  const other = headings.find(
    ({ heading, values }, index) =>
      columns[index]?.meaning === 'property' && mentionsBmc(heading) && values.some(isAddress),
  );
  if (other)
    throw new BadValue(`or "${other.heading}" may be the BMC's address. Name that one "BMC address"`);
}

/** What each heading means, or nothing for one that has a problem. */
export function chooseColumns(headings: readonly Heading[], problems: Problem[]): (Column | undefined)[] {
  const attempt = ({ heading, line }: Heading, choose: () => Column | undefined): Column | undefined => {
    try {
      return choose();
    } catch (error) {
      if (!(error instanceof BadValue)) throw error;
      problems.push({ line, message: `"${heading}" ${error.message}.` });
      return undefined;
    }
  };
  const columns = headings.map((each) => attempt(each, () => columnOf(each.heading)));
  const headingBySlot = new Map<string, string>();
  return headings.map((each, index) =>
    attempt(each, () => {
      const column = isVague(columns[index]) ? settleVague(columns, index, each) : columns[index];
      if (!column) return undefined;
      if (column.meaning === 'address' && !mentionsBmc(each.heading)) refuseIfOtherIsBmc(columns, headings);
      const rival = headingBySlot.get(slotOf(column));
      if (rival === undefined) headingBySlot.set(slotOf(column), each.heading);
      else throw new BadValue(`means the same as "${rival}". Remove one, or give it another name`);
      return column;
    }),
  );
}
