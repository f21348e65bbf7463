import type { Command } from 'commander';
import type { AdminCall } from './client/berth-client.ts';
import type { Patience } from './client/http-client.ts';
import { dataDirOf, SERVE_SETTINGS } from './serve-settings.ts';
import { addSettings, readSettings } from './settings.ts';

/** The options with which a command finds a running Berth. */
export function addLoginOptions(command: Command): Command {
  command.option(
    '--cloud <NAME>',
    "log in at this cloud of clouds.yaml (default: the data directory's admin)",
  );
  return addSettings(command, { 'data-dir': SERVE_SETTINGS['data-dir'] });
}

export async function logIn(command: Command, patience?: Patience): Promise<AdminCall> {
  const { logInAsAdmin, logInAtCloud } = await import('./client/berth-client.ts');
  const dataDir = dataDirOf(await readSettings(command, SERVE_SETTINGS));
  const { cloud } = command.opts<{ cloud?: string }>();
  if (cloud !== undefined) return logInAtCloud(cloud, patience);
  return logInAsAdmin(dataDir, 'Check --data-dir, or name a cloud with --cloud.', patience);
}
