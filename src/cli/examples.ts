import type { Command } from 'commander';

const examplesOf = new WeakMap<Command, readonly string[]>();

/** Ends the command's help with them. Each is a whole line for a shell, and the first is the most usual. */
export function addExamples(command: Command, examples: readonly string[]): Command {
  examplesOf.set(command, examples);
  const lines = examples.flatMap((example) => example.split('\n')).map((line) => `  ${line}`);
  const text = ['', examples.length === 1 ? 'Example:' : 'Examples:', ...lines].join('\n');
  // These come after all of a command's other texts, but are also asked for by its subcommands.
  return command.addHelpText('afterAll', (asked) => (asked.command === command ? text : ''));
}

/** A command that only groups others shows the first example of each. */
export function borrowExamples(group: Command): void {
  const examples = group.commands.flatMap((command) => examplesOf.get(command)?.slice(0, 1) ?? []);
  if (examples.length > 0) addExamples(group, examples);
}
