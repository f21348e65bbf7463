import { type Check, hasFailed } from '../../platform/index.ts';
import { counted, printable } from '../text.ts';

const LABELS = { ok: 'ok', warning: 'WARN', failed: 'FAIL', skipped: 'skip' } as const;
const NAME_WIDTH = 20;

function lineOf({ status, name, detail, remedy }: Check): string {
  const sentence = /[.!?]$/.test(detail) ? detail : `${detail}.`;
  const advice = remedy === null ? '' : ` To mend: ${remedy}`;
  const text = `${sentence}${advice}`.replace(/\s+/g, ' ');
  return printable(`${LABELS[status].padEnd(4)}  ${name.padEnd(NAME_WIDTH)}  ${text}`);
}

function summaryOf(checks: readonly Check[]): string {
  const count = (status: Check['status']): number => checks.filter((check) => check.status === status).length;
  const warnings = counted(count('warning'), 'warning');
  return `${count('ok')} ok, ${warnings}, ${count('failed')} failed, ${count('skipped')} skipped.`;
}

/** Prints each check as it comes, since some take a while. A failure makes the exit status 1. */
export async function report(coming: AsyncIterable<Check>, asJson: boolean): Promise<void> {
  const checks: Check[] = [];
  for await (const check of coming) {
    checks.push(check);
    if (!asJson) console.log(lineOf(check));
  }
  const ok = !checks.some((check) => hasFailed(check));
  console.log(asJson ? JSON.stringify({ ok, checks }, null, 2) : `\n${summaryOf(checks)}`);
  if (!ok) process.exitCode = 1;
}
