import { Command, Option } from 'commander';
import { addExamples } from '../examples.ts';
import type { CreateFlags } from '../lease/create.ts';
import type { ExtendFlags } from '../lease/extend.ts';
import type { FindFlags } from '../lease/find.ts';
import type { ListFlags } from '../lease/list.ts';
import type { OutputFlags } from '../lease/output.ts';
import type { Connect } from '../lease/patience.ts';
import type { WaitFlags } from '../lease/wait.ts';
import { addMemberLoginOptions, logInAsMember } from '../login.ts';

const LEASE_ARGUMENT = 'its id, or a name that no other lease has';

const LEASE_NOTE = `
A TIME is ISO 8601 with a zone, such as 2030-01-02T09:00+01:00. A LENGTH is
such as 90m, 12h, 3d or 1w2d.`;

interface Help {
  readonly note?: string;
  readonly examples: readonly string[];
}

const FIND_HELP: Help = {
  note: 'It books nothing, and exits with 1 if there is no such time.',
  examples: ["berth lease find --count 8 --where gpu_model=A100 --where 'vcpus>=32' --for 3d"],
};

const CREATE_HELP: Help = {
  note: 'When the lease ends, its servers are deleted with their disks.',
  examples: [
    'berth lease create --count 8 --where gpu_model=A100 --for 3d',
    'berth lease create --machine gpu1 --start 2030-01-02T09:00+01:00 --for 8h',
    'berth lease create --name train --count 2 --start earliest --for 12h \\\n' +
      '  --image ubuntu --network lab --key laptop --idempotency-key run-42',
  ],
};

const WAIT_HELP: Help = {
  note:
    'It exits with 1 if the time runs out, the lease has ended, is deleted or is\n' +
    'degraded, or a server has failed. It keeps waiting while Berth restarts.',
  examples: ["berth lease wait train --timeout 30m --json | jq -r '.addresses[]'"],
};

const LIST_HELP: Help = { examples: ['berth lease list --all --json'] };

const EXTEND_HELP: Help = {
  examples: ['berth lease extend train --for 12h', 'berth lease extend train --until 2030-01-06T18:00Z'],
};

const DELETE_HELP: Help = { examples: ['berth lease delete train'] };

function collect(value: string, earlier: readonly string[] = []): string[] {
  return [...earlier, value];
}

function untilOption(): Option {
  return new Option('--until <TIME>', 'when it ends, such as 2030-01-05T18:00+01:00').conflicts('for');
}

function addDemandOptions(command: Command): Command {
  const machine = new Option('--machine <NAME>', 'this very machine; may be repeated').argParser(collect);
  return command
    .option('--count <N>', 'how many machines, or instances with --flavor (default: 1)')
    .option('--where <CONDITION>', 'a property, one of = != < <= > >=, and a value; may be repeated', collect)
    .addOption(machine.conflicts(['count', 'flavor']))
    .option('--flavor <FLAVOR>', 'instances of this flavor, in place of whole machines');
}

/** Adds what every subcommand has. `run` loads its own code, which keeps the other commands' start quick. */
function complete<Flags extends OutputFlags>(
  command: Command,
  { note, examples }: Help,
  run: (connect: Connect, flags: Flags, lease: string) => Promise<void>,
): Command {
  command.option('--json', 'print the answer as JSON');
  if (note) command.addHelpText('after', `\n${note}`);
  addExamples(command, examples);
  return addMemberLoginOptions(command).action(async () => {
    const { reportRefusal } = await import('../lease/refusals.ts');
    const flags = command.opts() as Flags;
    const connect: Connect = (patience) => logInAsMember(command, patience);
    await run(connect, flags, command.args[0] ?? '').catch((error: unknown) => reportRefusal(error, flags));
  });
}

function findCommand(): Command {
  const command = addDemandOptions(new Command('find'))
    .description('show the earliest times at which machines are free')
    .requiredOption('--for <LENGTH>', 'how long they are needed, such as 90m, 12h or 3d')
    .option('--after <TIME>', 'the earliest start that is of use, such as 2030-01-02T09:00+01:00')
    .option('--limit <N>', 'how many times to show, up to 20', '3');
  return complete(command, FIND_HELP, async (connect, flags: FindFlags) => {
    const { findSlots } = await import('../lease/find.ts');
    await findSlots(connect, flags);
  });
}

function createCommand(): Command {
  const command = addDemandOptions(new Command('create'))
    .description('book machines, and perhaps launch servers on them when the lease starts')
    .option('--start <TIME>', 'now, earliest, or a time such as 2030-01-02T09:00+01:00', 'now')
    .option('--for <LENGTH>', 'how long it lasts, such as 90m, 12h or 3d')
    .addOption(untilOption())
    .option('--name <NAME>', 'what to call it (default: lease- and eight characters)')
    .option('--image <IMAGE>', 'launch a server from this image for each machine or instance')
    .option('--network <NETWORK>', 'a network for the servers; may be repeated', collect)
    .option('--security-group <GROUP>', 'a security group for the servers; may be repeated', collect)
    .option('--key <NAME>', 'your key pair, for logging in to the servers')
    .option('--user-data <FILE>', 'what the servers get at their first boot, such as a cloud-config')
    .option('--snapshot', 'make an image of each virtual machine before the lease ends')
    .option('--idempotency-key <KEY>', 'the same command with the same key books only once');
  return complete(command, CREATE_HELP, async (connect, flags: CreateFlags) => {
    const { createLease } = await import('../lease/create.ts');
    await createLease(connect, flags);
  });
}

function waitCommand(): Command {
  const command = new Command('wait')
    .description('wait until a lease has started and its servers are built, and show their addresses')
    .argument('<lease>', LEASE_ARGUMENT)
    .option('--timeout <LENGTH>', 'give up after this long, such as 90s or 2h (default: never)');
  return complete(command, WAIT_HELP, async (connect, flags: WaitFlags, lease) => {
    const { waitForLease } = await import('../lease/wait.ts');
    await waitForLease(connect, lease, flags);
  });
}

function listCommand(): Command {
  const command = new Command('list')
    .description("show your project's leases, or for an admin every project's")
    .option('--all', 'also those that have ended');
  return complete(command, LIST_HELP, async (connect, flags: ListFlags) => {
    const { listLeases } = await import('../lease/list.ts');
    await listLeases(connect, flags);
  });
}

function extendCommand(): Command {
  const command = new Command('extend')
    .description('make a lease end later')
    .argument('<lease>', LEASE_ARGUMENT)
    .option('--by, --for <LENGTH>', 'how much longer, such as 90m, 12h or 3d')
    .addOption(untilOption());
  return complete(command, EXTEND_HELP, async (connect, flags: ExtendFlags, lease) => {
    const { extendLease } = await import('../lease/extend.ts');
    await extendLease(connect, lease, flags);
  });
}

function deleteCommand(): Command {
  const command = new Command('delete')
    .description('give up a lease, and delete its servers with their disks')
    .argument('<lease>', LEASE_ARGUMENT);
  return complete(command, DELETE_HELP, async (connect, flags: OutputFlags, lease) => {
    const { deleteLease } = await import('../lease/delete.ts');
    await deleteLease(connect, lease, flags);
  });
}

export function leaseCommand(): Command {
  return new Command('lease')
    .description('book machines for a time')
    .addHelpText('after', LEASE_NOTE)
    .addCommand(findCommand())
    .addCommand(createCommand())
    .addCommand(waitCommand())
    .addCommand(listCommand())
    .addCommand(extendCommand())
    .addCommand(deleteCommand());
}
