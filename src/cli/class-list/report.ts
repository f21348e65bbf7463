import type { UserImportReply } from '../../identity/index.ts';
import { isLoopback } from '../control-plane/addresses.ts';
import { describeLines } from '../tables/problems.ts';
import { counted, printable, table } from '../text.ts';
import type { ClassList } from './class-list.ts';
import { isTouched, listed, type Result, resultsOf } from './results.ts';

export interface Report {
  readonly list: ClassList;
  readonly reply: UserImportReply;
  readonly dryRun: boolean;
  readonly linksFile?: string | undefined;
}

export function warnIfLocal(url: string): void {
  const { hostname, origin } = new URL(url);
  if (!isLoopback(hostname.replace(/^\[|\]$/g, ''))) return;
  const remedy = 'Put the address that people use in its place, and give berth serve a --public-url.';
  console.error(`A link to ${origin} works only on the control plane's own machine. ${remedy}`);
}

function changeOf({ is_new: isNew, granted, gets_link: getsLink }: Result): string {
  if (isNew) return 'new';
  const changes = granted.map(({ project, role }) => `${role} of ${project}`);
  return listed([...changes, ...(getsLink ? ['new link'] : [])]) || 'none';
}

function describePeople(results: readonly Result[]): string[] {
  const rows = results.map((user) => [
    user.name,
    user.full_name ?? '',
    user.email ?? '',
    listed(user.projects),
    listed(user.roles),
    changeOf(user),
  ]);
  return table(['Login', 'Name', 'E-mail', 'Projects', 'Role', 'Change'], rows);
}

function describeLinks(results: readonly Result[]): string[] {
  const rows = results.flatMap(({ name, password_link: link }) => (link ? [[name, link.url]] : []));
  return rows.length > 0 ? [...table(['Login', 'Link'], rows), ''] : [];
}

function describeUnread({ unusedColumns, skippedLines }: ClassList): string[] {
  return [
    ...(unusedColumns.length > 0 ? [`Columns not used: ${unusedColumns.join(', ')}.`] : []),
    ...(skippedLines.length > 0 ? [`Nobody is on ${describeLines(skippedLines)}.`] : []),
  ];
}

function summarise(results: readonly Result[], newProjects: readonly string[]): string[] {
  const counts = {
    new: results.filter((user) => user.is_new).length,
    changed: results.filter((user) => !user.is_new && isTouched(user)).length,
    unchanged: results.filter((user) => !isTouched(user)).length,
  };
  const parts = Object.entries(counts).flatMap(([word, count]) => (count > 0 ? [`${count} ${word}`] : []));
  const lines = [`${counted(results.length, 'user')}: ${parts.join(', ')}.`];
  if (newProjects.length > 0)
    lines.push(`${counted(newProjects.length, 'new project')}: ${listed(newProjects)}.`);

  const disabled = results.filter((user) => !user.enabled).map(({ name }) => name);
  if (disabled.length > 0) lines.push(`Disabled, and left so: ${disabled.join(', ')}.`);
  const waiting = results.filter((user) => user.enabled && !user.has_password && !user.gets_link).length;
  if (waiting > 0) {
    const remedy = 'For new links, use --renew-links or "berth user link".';
    lines.push(`${counted(waiting, 'user has', 'users have')} yet to set a password. ${remedy}`);
  }
  return lines;
}

function lastWords({ dryRun, linksFile }: Report, results: readonly Result[]): string[] {
  if (dryRun) return ['This was a dry run. Nothing was changed.'];
  if (!results.some(isTouched)) return ['Nothing was changed.'];
  const expiresAt = results.find((user) => user.password_link)?.password_link?.expires_at;
  if (!expiresAt) return [];
  const saved = linksFile === undefined ? [] : [`They are in ${linksFile}. Delete it once they are sent.`];
  return [`Each link works once, until ${expiresAt}.`, ...saved];
}

export function printReport(report: Report, asJson: boolean): void {
  const { list, reply } = report;
  const results = resultsOf(list, reply);
  if (asJson) {
    const unread = { unused_columns: list.unusedColumns, skipped_lines: list.skippedLines };
    const whole = {
      dry_run: report.dryRun,
      ...reply,
      users: results,
      ...unread,
      links_file: report.linksFile ?? null,
    };
    console.log(JSON.stringify(whole, null, 2));
  } else {
    const tables = [...describePeople(results), '', ...describeLinks(results)];
    const words = [
      ...describeUnread(list),
      ...summarise(results, reply.new_projects),
      ...lastWords(report, results),
    ];
    console.log([...tables, ...words].map(printable).join('\n'));
  }
  const link = results.find((user) => user.password_link)?.password_link;
  if (link) warnIfLocal(link.url);
}
