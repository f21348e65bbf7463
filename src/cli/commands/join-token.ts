import { Command } from 'commander';
import { logInAsAdmin } from '../client/berth-client.ts';
import { dataDirOf, SERVE_SETTINGS } from '../serve-settings.ts';
import { addSettings, readSettings } from '../settings.ts';

async function printJoinToken(command: Command, host: string): Promise<void> {
  // All of the control plane's settings are read, so that its config file serves here too.
  const call = await logInAsAdmin(dataDirOf(await readSettings(command, SERVE_SETTINGS)));
  const reply = await call<{ join_token: { token: string } }>('POST', '/berth/v1/join-tokens', {
    join_token: { host },
  });
  console.log(reply.join_token.token);
}

export function joinTokenCommand(): Command {
  const command = new Command('join-token')
    .description('print a token with which one agent can join within an hour')
    .argument('<host>', 'the name that the host will have');
  return addSettings(command, { 'data-dir': SERVE_SETTINGS['data-dir'] }).action((host: string) =>
    printJoinToken(command, host),
  );
}
