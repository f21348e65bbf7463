import { printable } from '../text.ts';

export interface OutputFlags {
  readonly json?: boolean;
}

/** JSON escapes only the first 32 control characters, and a terminal obeys the others too. */
function jsonOf(data: object): string {
  const escaped = (character: string): string => `\\u00${character.charCodeAt(0).toString(16)}`;
  return JSON.stringify(data, null, 2).replace(/[\x7f-\x9f]/g, escaped);
}

/** Resolves once it is written, so that an exit with a failure cannot cut it short. */
export async function print({ json }: OutputFlags, data: object, lines: readonly string[]): Promise<void> {
  const text = (json ? [jsonOf(data)] : lines.map(printable)).map((line) => `${line}\n`).join('');
  await new Promise((resolve) => process.stdout.write(text, resolve));
}

/** For whoever is watching. It stays out of what a script reads. */
export function remark(line: string): void {
  console.error(printable(line));
}
