import { type Command, Option } from 'commander';
import type { AdminCall, Connection } from './client/berth-client.ts';
import type { Patience } from './client/http-client.ts';
import { dataDirOf, SERVE_SETTINGS } from './serve-settings.ts';
import { addSettings, readSettings } from './settings.ts';

const MEMBER_REMEDY = 'Name a cloud with --os-cloud or OS_CLOUD, source an openrc file, or check --data-dir.';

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

/** For a command that any member of a project may run. */
export function addMemberLoginOptions(command: Command): Command {
  const cloud = new Option(
    '--cloud, --os-cloud <NAME>',
    "log in at this cloud of clouds.yaml (default: OS_CLOUD, or an openrc file's OS_* variables)",
  );
  return command
    .addOption(cloud.conflicts('dataDir'))
    .option('--data-dir <DIR>', "log in as the admin of this Berth's data directory");
}

/** Flags beat variables. The admin comes last, so that whoever has a login of their own acts under it. */
export async function logInAsMember(command: Command, patience?: Patience): Promise<Connection> {
  const { connectAsAdmin, connectAt } = await import('./client/berth-client.ts');
  const { findUsersEntry } = await import('./client/environment.ts');
  const { osCloud, dataDir } = command.opts<{ osCloud?: string; dataDir?: string }>();
  const entry = dataDir === undefined ? await findUsersEntry(osCloud) : undefined;
  if (entry) return connectAt(entry, 'reservation', patience);
  return connectAsAdmin(dataDirOf(await readSettings(command, SERVE_SETTINGS)), MEMBER_REMEDY, patience);
}
