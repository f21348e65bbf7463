import { Command } from 'commander';
import { StartupError } from '../../platform/index.ts';
import type { ChangeFlags } from '../change-list.ts';
import { addExamples } from '../examples.ts';
import { addLoginOptions, logIn } from '../login.ts';

async function list(command: Command, flags: ChangeFlags): Promise<void> {
  if (!/^[1-9][0-9]{0,8}$/.test(flags.limit)) throw new StartupError('--limit takes a number above 0.');
  const { describeChanges, fetchChanges } = await import('../change-list.ts');
  const changes = await fetchChanges(await logIn(command), flags);
  if (flags.json) console.log(JSON.stringify({ changes }, null, 2));
  else console.log(changes.length > 0 ? describeChanges(changes) : 'There are no such changes.');
}

export function changeCommand(): Command {
  const listing = new Command('list')
    .description('show who changed what, newest first')
    .option('--user <ID>', "only this user's")
    .option('--project <ID>', 'only those made with a token for this project')
    .option('--about <TEXT>', 'only those with this id or text in their path, or in what they made')
    .option('--address <IP>', 'only those from this address')
    .option('--method <METHOD>', 'POST, PUT, PATCH or DELETE')
    .option('--request <ID>', 'only the request with this id')
    .option('--since <TIME>', 'an ISO 8601 date or time, in UTC unless it has a zone')
    .option('--before <TIME>', 'the same')
    .option('--limit <N>', 'how many to show', '50')
    .option('--json', 'print them as JSON');
  addExamples(listing, ['berth change list --method DELETE --since 2030-01-02']);
  addLoginOptions(listing).action((flags: ChangeFlags) => list(listing, flags));
  return new Command('change').description('read the log of changes').addCommand(listing);
}
