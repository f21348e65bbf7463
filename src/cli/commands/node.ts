import { Command } from 'commander';
import { addExamples } from '../examples.ts';
import { addLoginOptions, IMPORT_PATIENCE, logIn } from '../login.ts';

const IMPORT_HELP = `
Enrolling a node cleans it, which ERASES ITS DISKS. Try --dry-run first.

The file needs a name and a BMC address for each node:

  name,bmc address,username,password,mac,class,gpu model
  gpu1,192.0.2.11,admin,secret,52:54:00:12:34:01,gpu,H100

All of it is imported, or none. Run it again to apply an edit or to retry the
nodes that failed. A node that is available or in use is never erased.`;

interface ImportFlags {
  readonly dryRun?: boolean;
  readonly inspect?: boolean;
  readonly reservable?: boolean;
  readonly wait: boolean;
}

async function importFile(command: Command, file: string, flags: ImportFlags): Promise<void> {
  const { importRack } = await import('../rack/import.ts');
  const { readRackFile } = await import('../rack/rack-file.ts');
  const { terminal } = await import('../rack/surroundings.ts');
  const { dryRun = false, inspect = false, reservable = false, wait } = flags;
  const request = { inspect, reservable };
  const around = terminal(() => logIn(command, IMPORT_PATIENCE));
  await importRack(readRackFile(file), { dryRun, wait, request }, around);
}

async function list(command: Command, { json }: { readonly json?: boolean }): Promise<void> {
  const { describeNodes, listNodes } = await import('../rack/node-list.ts');
  const nodes = (await listNodes(await logIn(command))).map(({ properties: _properties, ...node }) => node);
  if (json) console.log(JSON.stringify({ nodes }, null, 2));
  else console.log(nodes.length > 0 ? describeNodes(nodes) : 'There are no nodes.');
}

export function nodeCommand(): Command {
  const importing = new Command('import')
    .description('enrol the nodes of a file, erase their disks and make them available')
    .argument('<file>', 'CSV or YAML, with a row or an item for each node')
    .option('--dry-run', 'print what would happen, and change nothing')
    .option('--inspect', 'inspect every node that is enrolled, and not only those without a MAC')
    .option('--reservable', 'let leases book every node of the file')
    .option('--no-wait', 'return once enrolling has begun')
    .addHelpText('after', IMPORT_HELP);
  addExamples(importing, [
    'berth node import rack.csv --dry-run',
    'berth node import rack.yaml --reservable',
  ]);
  addLoginOptions(importing).action((file: string, flags: ImportFlags) => importFile(importing, file, flags));

  const listing = new Command('list')
    .description('show every node, its state and its last error')
    .option('--json', 'print the answer as JSON');
  addExamples(listing, ['berth node list --json']);
  addLoginOptions(listing).action((flags: { json?: boolean }) => list(listing, flags));

  return new Command('node')
    .description('enrol and list bare-metal nodes')
    .addCommand(importing)
    .addCommand(listing);
}
