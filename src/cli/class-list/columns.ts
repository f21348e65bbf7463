import { StartupError } from '../../platform/index.ts';
import { keyOf } from '../tables/headings.ts';
import type { Problem } from '../tables/problems.ts';
import type { Table } from '../tables/table.ts';
import { areRowNumbers, areSmallNumbers, mayBeGrades } from './figures.ts';
import {
  bareKeyOf,
  isChosen,
  isHeading,
  isIgnored,
  nearMeaningOf,
  type Reading,
  readingsOf,
} from './headings.ts';
import { type ColumnChoices, MEANINGS, type Meaning } from './meanings.ts';
import { isMailbox, isNoValue } from './values.ts';

/** These name an assignment as often as a team. */
const ALSO_ASSIGNMENTS = ['project', 'projects', 'projekt'];

/** One column of a table. */
export interface Column {
  readonly heading: string;
  readonly index: number;
  /** Of the cells that are filled in. */
  readonly texts: readonly string[];
}

type Candidate = Column & Reading;
type Picks = ReadonlyMap<Meaning, Candidate>;

export interface Columns {
  readonly byMeaning: ReadonlyMap<Meaning, Column>;
  readonly unused: readonly string[];
}

function checkChoices(headings: readonly string[], { chosen, ignored }: ColumnChoices): void {
  const absent = [...chosen.values(), ...ignored].find(
    (named) => !headings.map(keyOf).includes(keyOf(named)),
  );
  if (absent === undefined) return;
  throw new StartupError(`The list has no column "${absent}". Its columns are: ${headings.join(', ')}.`);
}

function columnsIn({ headings, rows }: Table): Column[] {
  return headings.map((heading, index) => {
    const texts = rows.map(({ cells }) => cells[index]?.text.normalize('NFKC').trim() ?? '');
    return { heading, index, texts: texts.filter((text) => !isNoValue(text)) };
  });
}

function isBareId(candidate: Candidate): boolean {
  return !isChosen(candidate) && bareKeyOf(candidate.heading) === 'id';
}

function candidatesFor(column: Column, choices: ColumnChoices): Candidate[] {
  return readingsOf(column.heading, choices)
    .map((reading) => ({ ...column, ...reading }))
    .filter((each) => !each.isDoubtful && !(isBareId(each) && areRowNumbers(each.texts)));
}

/** Platforms export columns that nobody has filled in. Such a one gives way to any other. */
function bestAmong(rivals: readonly Candidate[]): Candidate[] {
  const filled = rivals.filter((rival) => isChosen(rival) || rival.texts.length > 0);
  if (filled.length === 0) return rivals.slice(0, 1);
  const bestRank = Math.min(...filled.map(({ rank }) => rank));
  return filled.filter(({ rank }) => rank === bestRank);
}

function describeTie({ heading, meaning }: Candidate, second: Candidate): string {
  const isRepeat = keyOf(heading) === keyOf(second.heading);
  const remedy = isRepeat ? 'Rename one' : `Choose one, as with --column "${meaning}=${heading}"`;
  return `"${heading}" and "${second.heading}" could each be the ${meaning}. ${remedy}.`;
}

function describeDoubt(heading: string, meaning: Meaning, otherwise?: string): string {
  const doubt = `"${heading}" may be the ${meaning}${otherwise ? `, or ${otherwise}` : ''}`;
  const condition = otherwise ? `if it is the ${meaning}` : 'if it is';
  return `${doubt}. Say --column "${meaning}=${heading}" ${condition}, or else --ignore "${heading}".`;
}

function isSettled(picks: Picks, meaning: Meaning): boolean {
  const pick = picks.get(meaning);
  return pick !== undefined && (isChosen(pick) || pick.texts.length > 0);
}

/** Columns whose heading says one thing, and whose values may say another. */
function doubtsAboutValues(picks: Picks): string[] {
  const doubts: string[] = [];
  const project = picks.get('project');
  const mayBeAssignment =
    project && !isChosen(project) && ALSO_ASSIGNMENTS.includes(bareKeyOf(project.heading));
  if (mayBeAssignment && mayBeGrades(project.texts)) {
    doubts.push(describeDoubt(project.heading, 'project', 'grades'));
  }
  const id = picks.get('student-id');
  const makesLogins = !isSettled(picks, 'login') && !isSettled(picks, 'email');
  if (id && makesLogins && isBareId(id) && areSmallNumbers(id.texts)) {
    doubts.push(describeDoubt(id.heading, 'student-id', 'row numbers'));
  }
  return doubts;
}

function isUsed({ index }: Column, picks: Picks): boolean {
  return [...picks.values()].some((pick) => pick.index === index);
}

/** To pass such a column over in silence would give other logins or projects, or lose the addresses. */
function suspectedMeaning(column: Column, picks: Picks): Meaning | undefined {
  const { heading, index, texts } = column;
  if (texts.length === 0) return undefined;
  const hasAddresses = texts.every(isMailbox);
  if (!isUsed(column, picks)) return hasAddresses ? 'email' : nearMeaningOf(heading);
  const login = picks.get('login');
  const isOnlyChosen = login?.index === index && isChosen(login) && !isHeading(heading);
  return hasAddresses && isOnlyChosen ? 'email' : undefined;
}

export function chooseColumns(table: Table, choices: ColumnChoices, problems: Problem[]): Columns {
  checkChoices(table.headings, choices);
  const columns = columnsIn(table);
  const candidates = columns.flatMap((column) => candidatesFor(column, choices));
  const picks = new Map<Meaning, Candidate>();
  const doubts: string[] = [];
  for (const meaning of MEANINGS) {
    const [best, second] = bestAmong(candidates.filter((candidate) => candidate.meaning === meaning));
    if (best) picks.set(meaning, best);
    if (best && second) doubts.push(describeTie(best, second));
  }
  if (doubts.length === 0) doubts.push(...doubtsAboutValues(picks));

  for (const column of columns) {
    if (isIgnored(column.heading, choices)) continue;
    const meaning = suspectedMeaning(column, picks);
    if (meaning && !isSettled(picks, meaning)) doubts.push(describeDoubt(column.heading, meaning));
  }
  problems.push(...doubts.map((message) => ({ line: table.headerLine, message })));
  const unused = columns.filter((column) => !isUsed(column, picks));
  return { byMeaning: picks, unused: unused.map(({ heading }) => heading) };
}
