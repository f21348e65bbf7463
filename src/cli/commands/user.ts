import { Command, InvalidArgumentError, Option } from 'commander';
import { LONGEST_LINK_LIFETIME_MS, USUAL_LINK_LIFETIME_MS } from '../../identity/index.ts';
import { DURATION_FORM, formatDuration, parseDuration } from '../../platform/index.ts';
import { MEANINGS, type Meaning, PROJECT_SEPARATORS, type ProjectSeparator } from '../class-list/meanings.ts';
import { addExamples } from '../examples.ts';
import { addLoginOptions, IMPORT_PATIENCE, logIn } from '../login.ts';
import type { HashRows } from '../tables/comments.ts';

const IMPORT_HELP = `
The file is an export from a spreadsheet or a learning platform, such as:

  first name,last name,email,team
  Ada,Lovelace,ada@example.edu,Engines

All of it is imported, or none. Run it again to add the people who have joined.
It never grants admin, changes a password, or takes anything away.`;

interface LinkFlags {
  readonly domain?: string;
  /** In seconds. */
  readonly validFor?: number;
  readonly json?: boolean;
}

interface ImportFlags extends LinkFlags {
  readonly dryRun?: boolean;
  readonly project?: string;
  readonly projectEach?: boolean;
  readonly projectPrefix?: string;
  readonly column?: ReadonlyMap<Meaning, string>;
  readonly ignore?: readonly string[];
  readonly projectSeparator?: ProjectSeparator;
  readonly onePersonPerRow?: boolean;
  readonly hashRows?: HashRows;
  readonly existingUsers?: boolean;
  readonly existingProjects?: boolean;
  readonly links?: string;
  readonly renewLinks?: boolean;
}

function parseName(text: string): string {
  if (text.trim() === '') throw new InvalidArgumentError('It is empty.');
  return text.trim();
}

function parseLifetime(text: string): number {
  const lengthMs = parseDuration(text);
  if (!lengthMs) throw new InvalidArgumentError(`It is not ${DURATION_FORM}.`);
  if (lengthMs > LONGEST_LINK_LIFETIME_MS) {
    throw new InvalidArgumentError(`A link lasts at most ${formatDuration(LONGEST_LINK_LIFETIME_MS)}.`);
  }
  return lengthMs / 1000;
}

function collectColumn(text: string, earlier: ImportFlags['column']): Map<Meaning, string> {
  const [, typed = '', heading = ''] = /^([^=]+)=(.*\S.*)$/.exec(text) ?? [];
  const meaning = MEANINGS.find((each) => each === typed.trim().toLowerCase());
  if (!meaning) throw new InvalidArgumentError(`Write MEANING=HEADING, with one of ${MEANINGS.join(', ')}.`);
  if (earlier?.has(meaning)) throw new InvalidArgumentError(`The ${meaning} has a column already.`);
  return new Map(earlier).set(meaning, heading.trim());
}

function collectHeading(text: string, earlier: ImportFlags['ignore'] = []): string[] {
  return [...earlier, parseName(text)];
}

function lifetimeOption(): Option {
  const help = `how long a link works (default: ${formatDuration(USUAL_LINK_LIFETIME_MS)})`;
  return new Option('--valid-for <LENGTH>', help).argParser(parseLifetime);
}

async function importFile(command: Command, file: string, flags: ImportFlags): Promise<void> {
  const { importClassList } = await import('../class-list/import.ts');
  await importClassList(file, () => logIn(command, IMPORT_PATIENCE), {
    list: {
      columns: { chosen: flags.column ?? new Map(), ignored: flags.ignore ?? [] },
      projectSeparator: flags.projectSeparator,
      onePersonPerRow: flags.onePersonPerRow ?? false,
      hashRows: flags.hashRows,
      project: flags.project,
      projectEach: flags.projectEach ?? false,
      projectPrefix: flags.projectPrefix ?? '',
      existingUsers: flags.existingUsers ?? false,
      existingProjects: flags.existingProjects ?? false,
    },
    request: {
      ...(flags.domain && { domain: flags.domain }),
      ...(flags.validFor && { expires_in: flags.validFor }),
      renew_links: flags.renewLinks ?? false,
    },
    linksFile: flags.links,
    dryRun: flags.dryRun ?? false,
    json: flags.json ?? false,
  });
}

async function link(
  command: Command,
  user: string,
  { domain, validFor, json = false }: LinkFlags,
): Promise<void> {
  const { printNewLink } = await import('../class-list/one-link.ts');
  await printNewLink(await logIn(command), user, { domain, lifetimeSeconds: validFor, json });
}

function importCommand(): Command {
  const command = new Command('import')
    .description('make the users and projects of a class list, with links to set their passwords')
    .argument('<file>', 'CSV, with a row for each person')
    .option('--dry-run', 'print what would happen, and change nothing')
    .option('--project <NAME>', 'the project of those whose row names none', parseName)
    .option('--project-each', 'also give each person a project, named after the login')
    .option('--project-prefix <TEXT>', "put this before the names of the list's projects, such as cs101-")
    .option(
      '--column <MEANING=HEADING>',
      `which column is the ${MEANINGS.join(', ')}; may be repeated`,
      collectColumn,
    )
    .option('--ignore <HEADING>', 'do not read this column; may be repeated', collectHeading)
    .addOption(
      new Option('--project-separator <MARK>', 'what parts the projects in a cell').choices(
        PROJECT_SEPARATORS,
      ),
    )
    .option('--one-person-per-row', 'take a name that looks like several for one')
    .addOption(
      new Option('--hash-rows <WHAT>', 'what to do with rows that start with #').choices(['read', 'skip']),
    )
    .option('--existing-users', "take a user who has a row's login to be that person")
    .option('--existing-projects', 'join projects that exist, even if other people are in them')
    .option('--domain <DOMAIN>', 'where the users and projects go (default: Default)', parseName)
    .option(
      '--links <FILE>',
      "a new file for the links (default: the list's name with -links.csv)",
      parseName,
    )
    .option('--renew-links', 'also give new links to those who have yet to set a password')
    .addOption(lifetimeOption())
    .option('--json', 'print the answer as JSON')
    .addHelpText('after', IMPORT_HELP);
  addLoginOptions(command).action((file: string, flags: ImportFlags) => importFile(command, file, flags));
  return addExamples(command, [
    'berth user import class.csv --project cs101 --dry-run',
    'berth user import class.csv --project-each --project-prefix cs101-',
    "berth user import teams.csv --column 'project=Lab section' --valid-for 14d",
  ]);
}

function linkCommand(): Command {
  const command = new Command('link')
    .description('print a new one-time link with which a user sets a password')
    .argument('<user>', 'a login, an id or an e-mail address')
    .option('--domain <DOMAIN>', 'look only in this domain', parseName)
    .addOption(lifetimeOption())
    .option('--json', 'print the answer as JSON');
  addLoginOptions(command).action((user: string, flags: LinkFlags) => link(command, user, flags));
  return addExamples(command, ['berth user link ada@example.edu --valid-for 2d']);
}

export function userCommand(): Command {
  return new Command('user')
    .description('make users from a class list, and links to set their passwords')
    .addCommand(importCommand())
    .addCommand(linkCommand());
}
