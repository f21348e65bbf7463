import type { Reader } from '../platform/index.ts';

/** Numbered as in docs/architecture.md. */
export type Invariant = 1 | 2 | 3 | 4 | 5 | 6;

export interface Finding {
  /** The id of what is wrong. */
  readonly subject: string;
  /** A sentence that stands by itself. */
  readonly message: string;
}

export interface Breach extends Finding {
  readonly invariant: Invariant;
  readonly check: string;
}

export type Probe = (reader: Reader, now: number) => Promise<Finding[]>;

/** A check states its rule anew, and does not call the code that keeps it. A fault there would otherwise hide itself. */
export interface Check {
  readonly name: string;
  readonly invariant: Invariant;
  readonly probes: readonly Probe[];
}

/** For a query that gives a row for each breach, whose `id` is the subject. */
export function probe<Column extends string = never>(
  statement: string,
  describe: (row: Readonly<Record<Column | 'id', string>>) => string,
): Probe {
  return async (reader) => {
    const rows = await reader.run<Record<Column | 'id', string>>(statement, []);
    return rows.map((row) => ({ subject: row.id, message: describe(row) }));
  };
}

export function check(name: string, invariant: Invariant, ...probes: Probe[]): Check {
  return { name, invariant, probes };
}

export async function runCheck(
  { name, invariant, probes }: Check,
  reader: Reader,
  now: number,
): Promise<Breach[]> {
  const findings: Finding[][] = [];
  for (const find of probes) findings.push(await find(reader, now));
  const ordered = findings.flat().sort((a, b) => (a.message < b.message ? -1 : 1));
  return ordered.map((finding) => ({ invariant, check: name, ...finding }));
}

/** A condition that an operation on the subject is running. Without kinds, any will do. */
export function hasOperation(subject: string, ...kinds: string[]): string {
  const ofKind = kinds.length > 0 ? `and operations.kind in ('${kinds.join("', '")}')` : '';
  return `exists (
    select 1 from operations where operations.subject = ${subject} and operations.status = 'running' ${ofKind}
  )`;
}
