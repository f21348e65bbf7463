import { type Command, Option } from 'commander';
import { messageOf, StartupError } from '../platform/index.ts';
import type { AdminCall, Connection } from './client/berth-client.ts';
import type { Patience } from './client/http-client.ts';
import { readAuthorities } from './client/pem.ts';
import { dataDirOf, SERVE_SETTINGS } from './serve-settings.ts';
import { addSettings, readSettings } from './settings.ts';

const MEMBER_REMEDY = 'Name a cloud with --os-cloud or OS_CLOUD, source an openrc file, or check --data-dir.';

/** A large class list or rack is one long transaction. */
export const IMPORT_PATIENCE: Patience = { timeoutMs: 120_000, retryDelaysMs: [] };

export function addCaFileOption(command: Command): Command {
  const option = new Option(
    '--ca-file <FILE>',
    "trust these authorities for https, in place of the system's",
  );
  return command.addOption(option.env('BERTH_CA_FILE'));
}

/** The certificates in the command's `--ca-file`. */
export function authoritiesOf(command: Command): string | undefined {
  const { caFile } = command.opts<{ caFile?: string }>();
  try {
    return caFile ? readAuthorities(caFile) : undefined;
  } catch (error) {
    throw new StartupError(`Bad --ca-file: ${messageOf(error)}`);
  }
}

/** The options with which a command finds a running Berth. */
export function addLoginOptions(command: Command): Command {
  command.option(
    '--cloud <NAME>',
    "log in at this cloud of clouds.yaml (default: the data directory's admin)",
  );
  return addSettings(addCaFileOption(command), { 'data-dir': SERVE_SETTINGS['data-dir'] });
}

export async function logIn(command: Command, patience?: Patience): Promise<AdminCall> {
  const { logInAsAdmin, logInAtCloud } = await import('./client/berth-client.ts');
  const dataDir = dataDirOf(await readSettings(command, SERVE_SETTINGS));
  const { cloud } = command.opts<{ cloud?: string }>();
  const authorities = authoritiesOf(command);
  if (cloud !== undefined) return logInAtCloud(cloud, patience, authorities);
  return logInAsAdmin(dataDir, 'Check --data-dir, or name a cloud with --cloud.', patience, authorities);
}

/** For a command that any member of a project may run. */
export function addMemberLoginOptions(command: Command): Command {
  const cloud = new Option(
    '--cloud, --os-cloud <NAME>',
    "log in at this cloud of clouds.yaml (default: OS_CLOUD, or an openrc file's OS_* variables)",
  );
  return addCaFileOption(command)
    .addOption(cloud.conflicts('dataDir'))
    .option('--data-dir <DIR>', "log in as the admin of this Berth's data directory");
}

/** Flags beat variables. The admin comes last, so that whoever has a login of their own acts under it. */
export async function logInAsMember(command: Command, patience?: Patience): Promise<Connection> {
  const { connectAsAdmin, connectAt } = await import('./client/berth-client.ts');
  const { findUsersEntry } = await import('./client/environment.ts');
  const { osCloud, dataDir } = command.opts<{ osCloud?: string; dataDir?: string }>();
  const entry = dataDir === undefined ? await findUsersEntry(osCloud) : undefined;
  const authorities = authoritiesOf(command);
  if (entry) return connectAt(entry, 'reservation', patience, authorities);
  const settings = await readSettings(command, SERVE_SETTINGS);
  return connectAsAdmin(dataDirOf(settings), MEMBER_REMEDY, patience, authorities);
}
