import { Command, InvalidArgumentError } from 'commander';
import { systemClock } from '../../platform/index.ts';
import { addExamples } from '../examples.ts';
import { dataDirOf, SERVE_SETTINGS } from '../serve-settings.ts';
import { addSettings, readSettings } from '../settings.ts';
import { counted, printable } from '../text.ts';

/** Not 1, which every command gives when it cannot do its work at all. */
const BREACHED_STATUS = 2;

interface Flags {
  readonly json?: boolean;
  readonly limit?: number;
}

function parseLimit(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('It must be a whole number from 1.');
  return Number(text);
}

async function run(command: Command, { json, limit }: Flags): Promise<void> {
  const settings = await readSettings(command, SERVE_SETTINGS);
  const { auditDatabase, CHECKS, describeBreach } = await import('../../audit/index.ts');
  const { checkUsable } = await import('../stored-data/place.ts');
  const place = { dataDir: dataDirOf(settings), database: settings.database };
  await checkUsable(place);
  const all = await auditDatabase(place.dataDir, place.database, systemClock);
  const breaches = all.slice(0, limit);
  if (all.length > 0) process.exitCode = BREACHED_STATUS;
  if (json)
    return console.log(JSON.stringify({ audit: { checks: CHECKS.length, count: all.length, breaches } }));

  for (const breach of breaches) console.log(printable(describeBreach(breach)));
  // On stderr, so that stdout has a line for each breach and no other.
  console.error(`${CHECKS.length} checks, ${counted(all.length, 'breach', 'breaches')}.`);
}

export function auditCommand(): Command {
  const audit = new Command('audit')
    .description('check the invariants in the database, even while berth serve runs; it changes nothing')
    .option('--json', 'print one JSON object')
    .option('--limit <N>', 'show only the first N breaches', parseLimit);
  const { 'data-dir': dataDir, database } = SERVE_SETTINGS;
  addExamples(audit, ['berth audit --data-dir /var/lib/berth']);
  return addSettings(audit, { 'data-dir': dataDir, database }).action((flags: Flags) => run(audit, flags));
}
