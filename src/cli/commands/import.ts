import { Command, Option } from 'commander';
import { addExamples } from '../examples.ts';
import { dataDirOf, SERVE_SETTINGS } from '../serve-settings.ts';
import { addSettings, readSettings } from '../settings.ts';

interface Flags {
  readonly fromCloud: string;
  readonly replace?: boolean;
  readonly compareOnly?: boolean;
  readonly json?: boolean;
}

async function run(
  command: Command,
  { fromCloud, replace = false, compareOnly = false, json = false }: Flags,
): Promise<void> {
  const settings = await readSettings(command, SERVE_SETTINGS);
  const { importPlacement } = await import('../placement-import.ts');
  const target = { dataDir: dataDirOf(settings), database: settings.database };
  await importPlacement({ ...target, cloud: fromCloud, replace, compareOnly, json });
}

export function importCommand(): Command {
  const replace = new Option('--replace', "drop what Berth's Placement holds").conflicts('compareOnly');
  const placement = new Command('placement')
    .description("copy a running Placement into Berth's database, while berth serve is stopped")
    .requiredOption('--from-cloud <NAME>', 'the cloud of clouds.yaml that has the Placement')
    .addOption(replace)
    .option('--compare-only', 'copy nothing, and list how the two sides differ')
    .option('--json', 'print the differences as JSON, and all else on stderr');
  const { 'data-dir': dataDir, database } = SERVE_SETTINGS;
  addSettings(placement, { 'data-dir': dataDir, database }).action((flags: Flags) => run(placement, flags));
  addExamples(placement, [
    'berth import placement --from-cloud old --data-dir /var/lib/berth',
    'berth import placement --from-cloud old --compare-only --json',
  ]);
  return new Command('import').description("copy another cloud's data").addCommand(placement);
}
