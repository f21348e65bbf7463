import type { UserImportReply, UserImportRequest } from '../../identity/index.ts';
import { StartupError } from '../../platform/index.ts';
import type { AdminCall } from '../client/berth-client.ts';
import { isOutage } from '../client/http-client.ts';
import { printWhole } from '../process.ts';
import { describeProblems, type Problem, refusalOf } from '../tables/problems.ts';
import { type ListOptions, readClassList } from './class-list.ts';
import { freeNameFor, LinksFile } from './links-file.ts';
import { printReport } from './report.ts';
import { isTouched, resultsOf } from './results.ts';
import { submit, type Verdict } from './submit.ts';

export interface ImportOptions {
  readonly list: ListOptions;
  readonly request: Omit<UserImportRequest, 'users' | 'dry_run'>;
  readonly linksFile: string | undefined;
  readonly dryRun: boolean;
  readonly json: boolean;
}

function printProblems(file: string, problems: readonly Problem[]): number {
  const lines = describeProblems(file, problems);
  for (const line of lines) console.error(line);
  return lines.length;
}

/** Ends the command if there are problems. */
async function accept(file: string, { reply, problems }: Verdict, json: boolean): Promise<UserImportReply> {
  if (reply && problems.length === 0) return reply;
  if (json) {
    const text = JSON.stringify({ problems: problems.toSorted((a, b) => a.line - b.line) }, null, 2);
    await printWhole(`${text}\n`);
  }
  const count = printProblems(file, problems);
  throw refusalOf(file, count);
}

function explainIfUnanswered(error: unknown): never {
  if (!isOutage(error)) throw error;
  const remedy = 'Run this again with --renew-links, which is right either way';
  throw new StartupError(`${error.message}. All of the list may have been imported, or none. ${remedy}.`);
}

export async function importClassList(
  file: string,
  logIn: () => Promise<AdminCall>,
  options: ImportOptions,
): Promise<void> {
  const { dryRun, json } = options;
  const list = readClassList(file, options.list);
  const request = { ...options.request, users: list.entries.map(({ wanted }) => wanted) };
  let call: AdminCall;
  let trial: Verdict;
  try {
    call = await logIn();
    trial = await submit(call, { ...request, dry_run: true });
  } catch (error) {
    printProblems(file, list.problems);
    throw error;
  }
  const foreseen = await accept(file, { ...trial, problems: [...list.problems, ...trial.problems] }, json);
  if (dryRun || !foreseen.users.some(isTouched)) return printReport({ list, reply: foreseen, dryRun }, json);

  const hasLinks = foreseen.users.some((user) => user.gets_link);
  const linksFile = hasLinks ? new LinksFile(options.linksFile ?? freeNameFor(file)) : undefined;
  let reply: UserImportReply;
  try {
    reply = await accept(file, await submit(call, request).catch(explainIfUnanswered), json);
  } catch (error) {
    linksFile?.discard();
    throw error;
  }
  let savedAs: string | undefined;
  try {
    linksFile?.save(resultsOf(list, reply), reply.domain_name);
    savedAs = linksFile?.name;
  } finally {
    printReport({ list, reply, dryRun, linksFile: savedAs }, json);
  }
}
