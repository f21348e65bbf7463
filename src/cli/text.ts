export { counted } from '../portable/index.ts';

/** A name from a server may hold control characters, which a terminal would obey. */
export function printable(text: string): string {
  return text.replace(
    /\p{Cc}/gu,
    (character) => `\\x${character.charCodeAt(0).toString(16).padStart(2, '0')}`,
  );
}

/** Lines whose columns line up: numbers to the right, and text to the left. */
export function table(
  headings: readonly string[],
  rows: readonly (readonly (string | number)[])[],
): string[] {
  const lines = [headings, ...rows].map((row) => row.map((cell) => printable(String(cell))));
  const widths = headings.map((_, column) => Math.max(...lines.map((line) => line[column]?.length ?? 0)));
  const align = (cell: string, column: number): string => {
    const width = widths[column] ?? 0;
    return typeof rows[0]?.[column] === 'number' ? cell.padStart(width) : cell.padEnd(width);
  };
  return lines.map((line) => line.map(align).join('  ').trimEnd());
}
