import { type CommentRule, commentsByChoice, commentsByMark, type HashRows } from './comments.ts';
import { keyOf } from './headings.ts';
import { type Problem, UnreadableFile } from './problems.ts';
import { type Records, type Row, splitRecords } from './records.ts';

const DELIMITERS = [',', ';', '\t'];
const EXCEL_DELIMITER_LINE = /^"?sep=(.)"?[,;\t ]*$/im;
const TOTAL = /^((grand|sub)?totals?|sum|summe|gesamt)$/;

/** How to tell the header from a title above it. */
export interface TableShape {
  /** What to call the column that every such table has. */
  readonly keyName: string;
  isKey(heading: string): boolean;
  isKnown(heading: string): boolean;
  /** Whether a cell holds what only an item's row would, and no title. */
  isItemValue(text: string): boolean;
  /** For a table whose items may start with #. Without it, the mark alone makes a comment. */
  readonly hashRows?: HashRows;
}

export interface Table {
  readonly headerLine: number;
  readonly headings: readonly string[];
  /** A cell is in the place of its heading. A row may end early. */
  readonly rows: readonly Row[];
  /** Those below the header. */
  readonly commentLines: readonly number[];
  /** Rows that were left out, and why. */
  readonly problems: readonly Problem[];
}

function textsOf(row: Row): string[] {
  return row.cells.map((cell) => cell.text.trim());
}

function filledTextsOf(row: Row): string[] {
  return textsOf(row).filter((text) => text !== '');
}

function startsWithHash(row: Row): boolean {
  return textsOf(row)[0]?.startsWith('#') ?? false;
}

function knownIn(row: Row, shape: TableShape): number {
  return textsOf(row).filter((text) => shape.isKnown(text)).length;
}

/** 0 for a row that cannot be the header. A title or a comment may well hold the name of a column or two. */
function likenessToHeader(row: Row, shape: TableShape): number {
  const texts = textsOf(row);
  if (!texts.some((text) => shape.isKey(text))) return 0;
  const isComment = startsWithHash(row) && texts[0] !== '#';
  if (knownIn(row, shape) > 1) return isComment ? 3 : 4;
  return texts.filter((text) => text !== '').length > 1 ? 2 : 1;
}

/** A row such as `Node,,BMC,,` looks like a header too, but less so than the one under it. */
function belowGroupHeadings(header: Row, { rows }: Records, shape: TableShape): Row {
  const next = rows[rows.indexOf(header) + 1];
  const isBetter = next && likenessToHeader(next, shape) > 0 && knownIn(next, shape) > knownIn(header, shape);
  return isBetter && textsOf(header).includes('') ? next : header;
}

function findHeader(text: string, shape: TableShape): { header: Row; records: Records } {
  const declared = EXCEL_DELIMITER_LINE.exec(text)?.[1];
  const readings = (declared ? [declared] : DELIMITERS).map((delimiter) => splitRecords(text, delimiter));
  let best: { header: Row; records: Records; likeness: number } | undefined;
  for (const records of readings) {
    for (const header of records.rows) {
      const likeness = likenessToHeader(header, shape);
      if (likeness > (best?.likeness ?? 0)) best = { header, records, likeness };
    }
  }
  if (best) return { ...best, header: belowGroupHeadings(best.header, best.records, shape) };
  if (text.trim() === '') throw new UnreadableFile('it is empty');
  throw new UnreadableFile(`no line is a header with a column "${shape.keyName}"`);
}

function isRepeatOf(header: Row, row: Row): boolean {
  return textsOf(row).map(keyOf).join() === textsOf(header).map(keyOf).join();
}

function isTotal(row: Row): boolean {
  const [label = '', ...figures] = filledTextsOf(row);
  const isFigure = (text: string): boolean => /^\d[\d.,\s]*\p{L}*$/u.test(text) && text.split('.').length < 4;
  return TOTAL.test(keyOf(label)) && figures.every(isFigure);
}

/** A column without a heading is harmless if it only counts the rows. */
function isRowNumber(text: string, column: number): boolean {
  return column === 0 && /^\d+$/.test(text);
}

/** Two stray quotes make one cell of the rows between them. */
function holdsOtherRows({ cells }: Row, delimiter: string): boolean {
  return cells.some(({ text }, column) => {
    const [, ...laterLines] = text.split('\n');
    // The last of them ends at the second quote, which is most often in the same column.
    return laterLines.some((line) => line.split(delimiter).length > Math.max(column, 1));
  });
}

function faultOf(
  row: Row,
  headings: readonly string[],
  delimiter: string,
  comments: CommentRule,
): string | undefined {
  if (holdsOtherRows(row, delimiter)) {
    return 'A quoted cell runs on over what look like other rows. Check its quotes.';
  }
  if (startsWithHash(row) && comments.fault) return comments.fault;
  const stray = textsOf(row).findIndex(
    (text, column) => text !== '' && keyOf(headings[column] ?? '') === '' && !isRowNumber(text, column),
  );
  if (stray < 0) return undefined;
  if (stray < headings.length) return `Column ${stray + 1} has a value but no heading.`;
  return 'It has more cells than the header. Put quotes around a value that holds the separator.';
}

/** A title may name an address, but is not as wide as the table. */
function isItemAbove(header: Row, row: Row, shape: TableShape): boolean {
  const texts = filledTextsOf(row);
  const isWide = texts.length > Math.max(filledTextsOf(header).length / 2, 2);
  return isWide && texts.some((text) => shape.isItemValue(text));
}

/** Reads a table as spreadsheets and people save it. No message quotes a cell. */
export function readTable(text: string, shape: TableShape): Table {
  const { header, records } = findHeader(text, shape);
  const headings = textsOf(header);
  const comments = shape.hashRows
    ? commentsByChoice(shape.hashRows)
    : commentsByMark(shape.isKey(headings[0] ?? ''));
  const commentLines: number[] = [];
  const rows: Row[] = [];
  const problems: Problem[] = [];
  for (const row of records.rows) {
    const { line } = row;
    const isComment = comments.isComment(textsOf(row));
    if (isComment && line > header.line) commentLines.push(line);
    if (line < header.line && !isComment && isItemAbove(header, row, shape)) {
      const message = `It is above the header on line ${header.line}. Move it below, or remove it.`;
      problems.push({ line, message });
    }
    if (line <= header.line || isComment || isRepeatOf(header, row) || isTotal(row)) continue;
    const message = faultOf(row, headings, records.delimiter, comments);
    if (message) problems.push({ line, message });
    else rows.push(row);
  }
  const lines = text.split('\n');
  for (const line of records.brokenLines) {
    if (line < header.line) continue;
    if (comments.isComment(lines[line - 1]?.split(records.delimiter) ?? [])) {
      commentLines.push(line);
      continue;
    }
    problems.push({
      line,
      message: 'A quote is not closed, or text follows it. Inside quotes, write " as "".',
    });
  }

  const isNamed = (_: unknown, column: number): boolean => keyOf(headings[column] ?? '') !== '';
  return {
    headerLine: header.line,
    headings: headings.filter(isNamed),
    rows: rows.map(({ line, cells }) => ({ line, cells: cells.filter(isNamed) })),
    commentLines,
    problems,
  };
}
