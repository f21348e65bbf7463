import { Command } from 'commander';
import { addExamples } from '../examples.ts';
import { addLoginOptions, logIn } from '../login.ts';
import { addSettings, readSettings } from '../settings.ts';
import { AGENT_SETTINGS } from './agent.ts';

/** A BMC has half a minute to answer. */
const RACK_PATIENCE = { timeoutMs: 60_000, retryDelaysMs: [] };
const JSON_HELP = 'print the checks as JSON';

interface Flags {
  readonly json?: boolean;
}

async function checkHost(command: Command, { json = false }: Flags): Promise<void> {
  const { hostChecks } = await import('../doctor/host.ts');
  const { report } = await import('../doctor/report.ts');
  await report(hostChecks(await readSettings(command, AGENT_SETTINGS)), json);
}

async function checkRack(command: Command, nodes: readonly string[], { json = false }: Flags): Promise<void> {
  const { rackChecks } = await import('../doctor/rack.ts');
  const { report } = await import('../doctor/report.ts');
  await report(rackChecks(await logIn(command, RACK_PATIENCE), nodes), json);
}

export function doctorCommand(): Command {
  const host = new Command('host')
    .description('check that `berth agent` can run here with the same options (the default)')
    .option('--json', JSON_HELP);
  addExamples(host, ['berth doctor host --server http://192.0.2.1:8770 --bridge physnet1=br0']);
  addSettings(host, AGENT_SETTINGS).action((flags: Flags) => checkHost(host, flags));

  const rack = new Command('rack')
    .description("check a running Berth's ramdisk, provisioning network and BMC logins")
    .argument('[nodes...]', 'names or ids (default: every node)')
    .option('--json', JSON_HELP);
  addExamples(rack, ['berth doctor rack', 'berth doctor rack gpu1 gpu2 --json']);
  addLoginOptions(rack).action((nodes: string[], flags: Flags) => checkRack(rack, nodes, flags));

  return new Command('doctor')
    .description("check a host's or a rack's prerequisites, and change nothing")
    .addCommand(host, { isDefault: true })
    .addCommand(rack);
}
