import { readFileSync } from 'node:fs';
import { Command } from 'commander';
import { fullDiskError, StartupError } from '../platform/index.ts';
import { agentCommand } from './commands/agent.ts';
import { auditCommand } from './commands/audit.ts';
import { changeCommand } from './commands/change.ts';
import { deviceCommand } from './commands/device.ts';
import { doctorCommand } from './commands/doctor.ts';
import { explainCommand } from './commands/explain.ts';
import { hostCommand } from './commands/host.ts';
import { importCommand } from './commands/import.ts';
import { joinTokenCommand } from './commands/join-token.ts';
import { leaseCommand } from './commands/lease.ts';
import { nodeCommand } from './commands/node.ts';
import { operationCommand } from './commands/operation.ts';
import { serveCommand } from './commands/serve.ts';
import { backupCommand, dbCommand, restoreCommand } from './commands/stored-data.ts';
import { userCommand } from './commands/user.ts';
import { addExamples, borrowExamples } from './examples.ts';
import { printable } from './text.ts';

/** A fault that the user can mend, as opposed to a fault in Berth, whose stack is worth showing. */
function isUsersToMend(error: unknown): error is Error {
  return error instanceof StartupError || (error instanceof Error && 'syscall' in error);
}

function complain(message: string): void {
  console.error(`berth: ${printable(message.trim().replaceAll('\n', ' '))}`);
}

export function buildProgram(): Command {
  const { description, version } = JSON.parse(
    readFileSync(new URL('../../package.json', import.meta.url), 'utf8'),
  );
  const program = new Command('berth').description(description).version(version);
  const outputError = (text: string): void => complain(text.replace(/^error: /, ''));
  for (const command of [
    serveCommand(),
    agentCommand(),
    joinTokenCommand(),
    hostCommand(),
    deviceCommand(),
    nodeCommand(),
    leaseCommand(),
    userCommand(),
    importCommand(),
    backupCommand(),
    restoreCommand(),
    dbCommand(),
    explainCommand(),
    operationCommand(),
    auditCommand(),
    doctorCommand(),
    changeCommand(),
  ]) {
    for (const each of [command, ...command.commands]) each.configureOutput({ outputError });
    borrowExamples(command);
    program.addCommand(command);
  }
  return addExamples(program, ['berth serve --demo', 'berth lease create --help']);
}

export async function main(argv: readonly string[]): Promise<void> {
  try {
    await buildProgram().parseAsync(argv);
  } catch (error) {
    const fault = isUsersToMend(error) ? error : fullDiskError(error);
    if (!fault) throw error;
    complain(fault.message);
    process.exit(1);
  }
}
