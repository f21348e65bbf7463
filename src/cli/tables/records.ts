import { CsvError, type InfoField, parse } from 'csv-parse/sync';

const TOLERANT = {
  record_delimiter: '\n',
  raw: true,
  trim: true,
  relax_quotes: true,
  relax_column_count: true,
};

export interface Cell {
  /** Without the spaces around it, unless they were inside quotes. */
  readonly text: string;
  /** It had no quotes, and spaces around it were dropped. */
  readonly wasTrimmed: boolean;
}

export interface Row {
  /** Where it starts, counted from 1. */
  readonly line: number;
  readonly cells: readonly Cell[];
}

export interface Records {
  readonly delimiter: string;
  readonly rows: readonly Row[];
  /** Lines whose quotes make no sense. They are not in `rows`. */
  readonly brokenLines: readonly number[];
}

/** Adds rows until the text ends, or until a broken one, whose line it returns. */
function collectRows(bytes: Buffer, delimiter: string, firstLine: number, rows: Row[]): number | undefined {
  let cells: Cell[] = [];
  let line = firstLine;
  let consumed = '';

  const takeCell = (text: string, { raw = '', quoting }: InfoField): string => {
    const typed = raw.slice(consumed.length, -1);
    consumed = raw;
    cells.push({ text, wasTrimmed: !quoting && text !== '' && typed !== text });
    return text;
  };
  const endRow = (): null => {
    if (cells.some((cell) => cell.text.trim() !== '')) rows.push({ line, cells });
    line += consumed.split('\n').length - 1;
    cells = [];
    consumed = '';
    return null;
  };

  try {
    parse(bytes, { ...TOLERANT, delimiter, cast: takeCell, on_record: endRow });
    return undefined;
  } catch (error) {
    // The parser's message quotes the file, which may hold a password.
    if (error instanceof CsvError) return line;
    throw error;
  }
}

/** Splits text into rows of cells, and leaves out the rows that are empty. */
export function splitRecords(text: string, delimiter: string): Records {
  const rows: Row[] = [];
  const brokenLines: number[] = [];
  let rest = Buffer.from(`${text}\n`);
  let line = 1;
  while (true) {
    const brokenLine = collectRows(rest, delimiter, line, rows);
    if (brokenLine === undefined) return { delimiter, rows, brokenLines };
    brokenLines.push(brokenLine);
    for (; line <= brokenLine; line++) rest = rest.subarray(rest.indexOf('\n') + 1);
  }
}
