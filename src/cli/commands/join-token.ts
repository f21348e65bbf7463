import { Command } from 'commander';
import { addExamples } from '../examples.ts';
import { addLoginOptions, logIn } from '../login.ts';

async function printJoinToken(command: Command, host: string): Promise<void> {
  const call = await logIn(command);
  const reply = await call<{ join_token: { token: string } }>('POST', '/berth/v1/join-tokens', {
    join_token: { host },
  });
  console.log(reply.join_token.token);
}

export function joinTokenCommand(): Command {
  const command = new Command('join-token')
    .description('print a token with which one agent can join within an hour')
    .argument('<host>', 'the name that the host will have');
  addExamples(command, ['berth join-token rack1 --data-dir /var/lib/berth']);
  return addLoginOptions(command).action((host: string) => printJoinToken(command, host));
}
