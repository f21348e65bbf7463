import type { HashRows } from '../tables/comments.ts';
import { reading, UnreadableFile } from '../tables/problems.ts';
import { readTable, type Table, type TableShape } from '../tables/table.ts';
import { readTextFile } from '../tables/text-file.ts';
import { readingsOf } from './headings.ts';
import type { ColumnChoices } from './meanings.ts';
import { isMailbox } from './values.ts';

const BRIGHTSPACE_HEADING = /End-of-Line Indicator/i;

function shapeOf(choices: ColumnChoices, hashRows: HashRows): TableShape {
  return {
    keyName: 'name", "email" or "login',
    isKey(heading) {
      return readingsOf(heading, choices).some(({ meaning }) => meaning !== 'project' && meaning !== 'role');
    },
    isKnown: (heading) => readingsOf(heading, choices).length > 0,
    isItemValue: isMailbox,
    hashRows,
  };
}

/** Addresses from a mail program, one a line and with no header. */
function addressList(text: string): Table | undefined {
  const lines = text.split('\n').map((typed, index) => ({ line: index + 1, text: typed.trim() }));
  const commentLines = lines.filter((each) => each.text.startsWith('# ')).map(({ line }) => line);
  const filled = lines.filter((each) => each.text !== '' && !commentLines.includes(each.line));
  if (!isMailbox(filled[0]?.text ?? '')) return undefined;
  const rows = filled.map((each) => ({ line: each.line, cells: [{ text: each.text, wasTrimmed: false }] }));
  return { headerLine: 1, headings: ['email'], rows, commentLines, problems: [] };
}

/** Brightspace puts a # before each id and login. */
function withoutMarks(text: string): string {
  return BRIGHTSPACE_HEADING.test(text) ? text.replace(/(^|[,;\t])("?)#/gm, '$1$2') : text;
}

function tableIn(text: string, shape: TableShape): Table {
  try {
    return readTable(withoutMarks(text), shape);
  } catch (error) {
    if (!(error instanceof UnreadableFile) || text.trim() === '') throw error;
    const table = addressList(text);
    if (table) return table;
    throw new UnreadableFile(
      `${error.message}. Add a header, or name a column as in --column "email=HEADING"`,
    );
  }
}

export function readSheet(file: string, choices: ColumnChoices, hashRows: HashRows): Table {
  return reading(file, () => tableIn(readTextFile(file), shapeOf(choices, hashRows)));
}
