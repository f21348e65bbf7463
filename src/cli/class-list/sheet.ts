import { StartupError } from '../../platform/index.ts';
import { UnreadableFile } from '../tables/problems.ts';
import { readTable, type Table, type TableShape } from '../tables/table.ts';
import { readTextFile } from '../tables/text-file.ts';
import { readingOf } from './columns.ts';
import type { ColumnChoices } from './meanings.ts';
import { isMailbox } from './values.ts';

const BRIGHTSPACE_HEADING = /End-of-Line Indicator/i;

function shapeOf(choices: ColumnChoices): TableShape {
  return {
    keyName: 'name", "email" or "login',
    isKey(heading) {
      const meaning = readingOf(heading, choices)?.meaning;
      return meaning !== undefined && meaning !== 'project' && meaning !== 'role';
    },
    isKnown: (heading) => readingOf(heading, choices) !== undefined,
    isItemValue: isMailbox,
    keyMayStartWithHash: true,
  };
}

/** Addresses from a mail program, one a line and with no header. */
function addressList(text: string): Table | undefined {
  const lines = text.split('\n').map((typed, index) => ({ line: index + 1, text: typed.trim() }));
  const filled = lines.filter((each) => each.text !== '' && !each.text.startsWith('# '));
  if (!isMailbox(filled[0]?.text ?? '')) return undefined;
  const rows = filled.map((each) => ({ line: each.line, cells: [{ text: each.text, wasTrimmed: false }] }));
  return { headerLine: 1, headings: ['email'], rows, problems: [] };
}

/** Brightspace puts a # before each id and login. */
function withoutMarks(text: string): string {
  return BRIGHTSPACE_HEADING.test(text) ? text.replace(/(^|[,;\t])("?)#/gm, '$1$2') : text;
}

function tableIn(text: string, choices: ColumnChoices): Table {
  try {
    return readTable(withoutMarks(text), shapeOf(choices));
  } catch (error) {
    if (!(error instanceof UnreadableFile) || text.trim() === '') throw error;
    const table = addressList(text);
    if (table) return table;
    throw new UnreadableFile(
      `${error.message}. Add a header, or name a column as in --column "email=HEADING"`,
    );
  }
}

export function readSheet(file: string, choices: ColumnChoices): Table {
  try {
    return tableIn(readTextFile(file), choices);
  } catch (error) {
    if (error instanceof UnreadableFile) throw new StartupError(`Cannot read ${file}: ${error.message}.`);
    throw error;
  }
}
