import { describe, expect, test } from 'vitest';
import { AGENT_SETTINGS } from '../../src/cli/commands/agent.ts';
import { buildProgram } from '../../src/cli/index.ts';
import { SERVE_SETTINGS } from '../../src/cli/serve-settings.ts';
import { callBerth } from '../support/in-process.js';

const SETTINGS = { ...AGENT_SETTINGS, ...SERVE_SETTINGS };
const LISTS = /\b(list|show|check)\b/;

const treeOf = (command) => [command, ...command.commands.flatMap(treeOf)];
const nameOf = (command) => (command.parent ? `${nameOf(command.parent)} ${command.name()}` : command.name());

function examplesIn(help) {
  const [, block = ''] = /\nExamples?:\n((?: {2}.*\n)+)$/.exec(help) ?? [];
  return block.replaceAll('\\\n', '').split('\n').filter(Boolean);
}

/** What a shell would hand to the first command of the line. */
function wordsOf(example) {
  const words = example.split(' | ')[0].match(/'[^']*'|\S+/g);
  for (const word of words) expect(word, 'needs quotes').toMatch(/^'.*'$|^[\w@%+=:,./-]+$/);
  return words.map((word) => word.replace(/^'(.*)'$/, '$1'));
}

/** The command that the line would run, with its options read. Nothing runs. */
function parse(example) {
  const [first, ...args] = wordsOf(example);
  expect(first).toBe('berth');
  const program = buildProgram();
  let reached;
  for (const command of treeOf(program)) {
    const reach = () => {
      reached = command;
    };
    command.exitOverride().configureOutput({ writeOut: reach, outputError: () => {} });
    if (command.commands.length === 0) command.action(reach);
  }
  try {
    program.parse(args, { from: 'user' });
  } catch (error) {
    if (error.code !== 'commander.helpDisplayed') throw error;
  }
  // Commander takes any text for a setting, which is read later.
  for (const option of reached.options) {
    const value = reached.getOptionValue(option.attributeName());
    if (value !== undefined) SETTINGS[option.name()]?.parse(String(value));
  }
  return reached;
}

describe.each(treeOf(buildProgram()).map((command) => [nameOf(command), command]))('%s', (name, command) => {
  test('ends its help with examples of itself, which parse', async () => {
    const { status, stdout } = await callBerth([...name.split(' ').slice(1), '--help']);
    const examples = examplesIn(stdout);
    expect([status, command.description()]).toEqual([0, expect.stringMatching(/\w/)]);
    expect(examples, 'Give it some with addExamples').not.toEqual([]);
    for (const example of examples) expect(treeOf(command).map(nameOf)).toContain(nameOf(parse(example)));
  });

  if (command.commands.length === 0 && LISTS.test(`${command.name()} ${command.description()}`)) {
    test('has --json, as it lists', () => {
      expect(command.options.map(({ long }) => long)).toContain('--json');
    });
  }
});

test.each([
  ['berth node lst', 'unknown command'],
  ['berth node list --jsn', 'unknown option'],
  ['berth host drain', 'missing required argument'],
  ['berth serve --listen nowhere', 'nowhere'],
  ['berth lease find --for 3d --where vcpus>=32', 'needs quotes'],
])('the example "%s" would be caught', (example, reason) => {
  expect(() => parse(example)).toThrow(reason);
});
