import { Command, InvalidArgumentError, Option } from 'commander';
import { DURATION_FORM, isoSeconds, parseDuration, SHOWN_OPERATION_STATUSES } from '../../platform/index.ts';
import { addExamples } from '../examples.ts';
import { addLoginOptions, logIn } from '../login.ts';

interface ListFlags {
  readonly status?: string;
  readonly kind?: string;
  readonly subject?: string;
  readonly since?: number;
  readonly limit?: number;
  readonly json?: boolean;
}

function parseLength(text: string): number {
  const lengthMs = parseDuration(text);
  if (lengthMs === undefined) throw new InvalidArgumentError(`It is not ${DURATION_FORM}.`);
  return lengthMs;
}

function parseLimit(text: string): number {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError('It is not a whole number above 0.');
  return Number(text);
}

function filterOf({ status, kind, subject, since }: ListFlags): URLSearchParams {
  const filter = new URLSearchParams();
  for (const [name, value] of Object.entries({ status, kind, subject })) {
    if (value !== undefined) filter.set(name, value);
  }
  if (since !== undefined) filter.set('updated_since', isoSeconds(Math.max(0, Date.now() - since)));
  return filter;
}

async function list(command: Command, flags: ListFlags): Promise<void> {
  const { describeOperations, fetchOperations } = await import('../operation-list.ts');
  const filter = filterOf(flags);
  const { operations, hasMore } = await fetchOperations(
    await logIn(command),
    filter,
    flags.limit ?? Infinity,
  );
  if (flags.json) console.log(JSON.stringify({ operations }, null, 2));
  else if (operations.length > 0) console.log(describeOperations(operations, Date.now()));
  else
    console.log(filter.size > 0 ? 'No operation matches.' : 'No operation is running, and none has failed.');
  if (hasMore) console.error('There are more. Raise --limit to see them.');
}

export function operationCommand(): Command {
  const listing = new Command('list')
    .description('show the operations that are running or have failed, newest first')
    .addOption(new Option('--status <STATUS>', 'only these').choices(SHOWN_OPERATION_STATUSES))
    .option('--kind <KIND>', 'only this kind, such as server.build')
    .option('--subject <ID>', 'only those of this server, node or other object')
    .option('--since <LENGTH>', 'only those that changed this lately, such as 90m or 2d', parseLength)
    .option('--limit <N>', 'at most this many', parseLimit)
    .option('--json', 'print the answer as JSON');
  addExamples(listing, ['berth operation list --status failed --since 2d']);
  addLoginOptions(listing).action((flags: ListFlags) => list(listing, flags));
  return new Command('operation').description('show the work on hardware').addCommand(listing);
}
