import { groupBy, StartupError } from '../../platform/index.ts';
import { counted, printable } from '../text.ts';

export interface Problem {
  readonly line: number;
  readonly message: string;
}

/** A fault that keeps the rest of a file from being read. */
export class UnreadableFile extends Error {}

/** Says what is wrong with a value, as it would follow the name of its column. */
export class BadValue extends Error {}

/** Such as `line 4`, or `lines 2-9, 12`. */
export function describeLines(lines: readonly number[]): string {
  const distinct = new Set(lines.toSorted((a, b) => a - b));
  const runs: string[] = [];
  for (const first of distinct) {
    if (distinct.has(first - 1)) continue;
    let last = first;
    while (distinct.has(last + 1)) last++;
    runs.push(last === first ? `${first}` : `${first}-${last}`);
  }
  return `${distinct.size === 1 ? 'line' : 'lines'} ${runs.join(', ')}`;
}

/** In the file's order. A fault that many lines share is told once. */
export function describeProblems(file: string, problems: readonly Problem[]): string[] {
  const inOrder = problems.toSorted((a, b) => a.line - b.line);
  return [...groupBy(inOrder, ({ message }) => message)].map(([message, alike]) =>
    printable(`${file}, ${describeLines(alike.map(({ line }) => line))}: ${message}`),
  );
}

export function refusalOf(file: string, problemCount: number): StartupError {
  return new StartupError(`${file} has ${counted(problemCount, 'problem')}. Nothing was imported.`);
}

/** Ends the command, naming the file, if `read` finds it unreadable. */
export function reading<Contents>(file: string, read: () => Contents): Contents {
  try {
    return read();
  } catch (error) {
    if (error instanceof UnreadableFile) throw new StartupError(`Cannot read ${file}: ${error.message}.`);
    throw error;
  }
}
