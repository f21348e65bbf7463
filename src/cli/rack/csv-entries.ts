import type { Problem } from '../tables/problems.ts';
import type { Row } from '../tables/records.ts';
import { readTable, type TableShape } from '../tables/table.ts';
import { knownColumn } from './columns.ts';
import { chooseColumns, type Entry } from './entry.ts';
import { isAddress, isMac } from './values.ts';

const RACK: TableShape = {
  keyName: 'name',
  isKey: (heading) => knownColumn(heading)?.meaning === 'name',
  isKnown: (heading) => knownColumn(heading) !== undefined,
  isItemValue: (text) => isAddress(text) || isMac(text),
};

/** Spaces around a password are layout if they are around most cells of its row. Otherwise nobody can tell. */
function hasDoubtfulSpaces({ cells }: Row, passwordColumn: number): boolean {
  if (!cells[passwordColumn]?.wasTrimmed) return false;
  const others = cells.filter((cell, column) => column !== passwordColumn && cell.text !== '');
  return others.filter((cell) => cell.wasTrimmed).length * 2 < others.length;
}

export function csvEntries(text: string, problems: Problem[]): Entry[] {
  const table = readTable(text, RACK);
  problems.push(...table.problems);
  const headings = table.headings.map((heading, index) => {
    const values = table.rows.map(({ cells }) => cells[index]?.text.trim() ?? '');
    return { heading, line: table.headerLine, values };
  });
  const columns = chooseColumns(headings, problems);
  const passwordColumn = columns.findIndex((column) => column?.meaning === 'password');
  const usernameColumn = columns.findIndex((column) => column?.meaning === 'username');

  return table.rows.map((row) => {
    const { line, cells } = row;
    if (hasDoubtfulSpaces(row, passwordColumn)) {
      const remedy = 'Remove them, or put it in quotes if they are part of it';
      problems.push({ line, message: `The password has spaces around it. ${remedy}.` });
    }
    // With a cell missing, the password would be taken for something that is shown.
    if (cells.length <= passwordColumn && cells[usernameColumn]?.text) {
      problems.push({ line, message: 'The row ends before its password, so a cell may be missing.' });
    }
    const settings = headings.flatMap(({ heading }, index) => {
      const column = columns[index];
      return column ? [{ column, heading, text: cells[index]?.text ?? '', line }] : [];
    });
    return { line, settings, isPartial: columns.includes(undefined) };
  });
}
