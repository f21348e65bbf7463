import { Command } from 'commander';
import { StartupError } from '../../platform/index.ts';
import { dataDirOf, SERVE_SETTINGS } from '../serve-settings.ts';
import { addSettings, readSettings } from '../settings.ts';

interface Flags {
  readonly cloud?: string;
  readonly parallel: string;
  readonly liveOnly?: boolean;
  readonly evacuate?: boolean;
}

async function drainHost(command: Command, host: string, flags: Flags): Promise<void> {
  if (!/^[1-9][0-9]?$/.test(flags.parallel))
    throw new StartupError('--parallel takes a number from 1 to 99.');
  if (host === '') throw new StartupError('Name the host to drain.');
  const { logInAsAdmin, logInAtCloud } = await import('../client/berth-client.ts');
  const { ComputeClient } = await import('../drain/compute-client.ts');
  const { drain } = await import('../drain/drain.ts');
  const dataDir = dataDirOf(await readSettings(command, SERVE_SETTINGS));
  const remedy = 'Check --data-dir, or name a cloud with --cloud.';
  const call = await (flags.cloud === undefined ? logInAsAdmin(dataDir, remedy) : logInAtCloud(flags.cloud));
  await drain(new ComputeClient(call), {
    host,
    parallel: Number(flags.parallel),
    liveOnly: flags.liveOnly ?? false,
    evacuate: flags.evacuate ?? false,
    say: (line) => console.log(line),
  });
}

export function hostCommand(): Command {
  const drain = new Command('drain')
    .description('disable a host and move every server off it')
    .argument('<name>', 'the host')
    .option('--parallel <N>', 'servers to move at once', '2')
    .option('--live-only', 'leave a running server that cannot move live, rather than restart it')
    .option('--evacuate', 'if the host is down, make its servers anew elsewhere, without their disks')
    .option('--cloud <NAME>', "log in at this cloud of clouds.yaml (default: the data directory's admin)");
  addSettings(drain, { 'data-dir': SERVE_SETTINGS['data-dir'] }).action((host: string, flags: Flags) =>
    drainHost(drain, host, flags),
  );
  return new Command('host').description('look after hosts').addCommand(drain);
}
