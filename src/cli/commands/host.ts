import { Command } from 'commander';
import { StartupError } from '../../platform/index.ts';
import { addExamples } from '../examples.ts';
import { addLoginOptions, logIn } from '../login.ts';

interface Flags {
  readonly parallel: string;
  readonly liveOnly?: boolean;
  readonly evacuate?: boolean;
}

async function drainHost(command: Command, host: string, flags: Flags): Promise<void> {
  if (!/^[1-9][0-9]?$/.test(flags.parallel))
    throw new StartupError('--parallel takes a number from 1 to 99.');
  if (host === '') throw new StartupError('Name the host to drain.');
  const { drainAloud } = await import('../drain.ts');
  await drainAloud(await logIn(command), {
    host,
    parallel: Number(flags.parallel),
    liveOnly: flags.liveOnly ?? false,
    evacuate: flags.evacuate ?? false,
  });
}

async function revokeHost(command: Command, host: string): Promise<void> {
  if (host === '') throw new StartupError('Name the host to revoke.');
  const call = await logIn(command);
  await call('DELETE', `/berth/v1/hosts/${encodeURIComponent(host)}/credential`);
  console.log(`Revoked the credential of ${host}. It can join again with a token from \`berth join-token\`.`);
}

export function hostCommand(): Command {
  const revoke = new Command('revoke')
    .description("cut a host's agent off until it joins again; the host and its servers stay")
    .argument('<name>', 'the host');
  addExamples(revoke, ['berth host revoke rack1']);
  addLoginOptions(revoke).action((host: string) => revokeHost(revoke, host));
  const drain = new Command('drain')
    .description('disable a host and move every server off it')
    .argument('<name>', 'the host')
    .option('--parallel <N>', 'servers to move at once', '2')
    .option('--live-only', 'leave a running server that cannot move live, rather than restart it')
    .option('--evacuate', 'if the host is down, make its servers anew elsewhere, without their disks');
  addExamples(drain, ['berth host drain rack1 --parallel 4', 'berth host drain rack1 --evacuate']);
  addLoginOptions(drain).action((host: string, flags: Flags) => drainHost(drain, host, flags));
  return new Command('host').description('look after hosts').addCommand(drain).addCommand(revoke);
}
