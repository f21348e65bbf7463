import { Command, Option } from 'commander';
import { dataDirOf, SERVE_SETTINGS } from '../serve-settings.ts';
import { addSettings, readSettings } from '../settings.ts';

interface Flags {
  readonly fromCloud: string;
  readonly replace?: boolean;
  readonly compareOnly?: boolean;
}

async function run(
  command: Command,
  { fromCloud, replace = false, compareOnly = false }: Flags,
): Promise<void> {
  const settings = await readSettings(command, SERVE_SETTINGS);
  const { importPlacement } = await import('../placement-import.ts');
  const target = { dataDir: dataDirOf(settings), database: settings.database };
  await importPlacement({ ...target, cloud: fromCloud, replace, compareOnly });
}

export function importCommand(): Command {
  const replace = new Option('--replace', "drop what Berth's Placement holds").conflicts('compareOnly');
  const placement = new Command('placement')
    .description("copy a running Placement into Berth's database, while berth serve is stopped")
    .requiredOption('--from-cloud <NAME>', 'the cloud of clouds.yaml that has the Placement')
    .addOption(replace)
    .option('--compare-only', 'copy nothing, and list how the two sides differ');
  const { 'data-dir': dataDir, database } = SERVE_SETTINGS;
  addSettings(placement, { 'data-dir': dataDir, database }).action((flags: Flags) => run(placement, flags));
  return new Command('import').description("copy another cloud's data").addCommand(placement);
}
