import { type Command, Option } from 'commander';
import { messageOf, readYaml, StartupError } from '../platform/index.ts';

/** One option. Its name in a table is its flag and its key in a config file; `BERTH_` and the name is its variable. */
export interface Setting<Value> {
  /** Stands for the value in the help. A setting without one is a switch. */
  readonly placeholder?: string;
  readonly help: string;
  /** Its values are joined with commas when the flag is repeated or the file has a list. */
  readonly list?: boolean;
  /** Throws an error that says what is wrong with the text. */
  readonly parse: (text: string) => Value;
}

export type SettingTable = Readonly<Record<string, Setting<unknown>>>;

export type Settings<Table extends SettingTable> = {
  readonly [Name in keyof Table]?: ReturnType<Table[Name]['parse']>;
};

const CONFIG: Setting<string> = {
  placeholder: 'FILE',
  help: 'a YAML file whose keys are these options; flags and variables override it',
  parse: nonEmpty,
};

export function nonEmpty(text: string): string {
  if (text === '') throw new Error('it is empty');
  return text;
}

export function oneOf<const Choice extends string>(choices: readonly Choice[]): (text: string) => Choice {
  return (text) => {
    const choice = choices.find((candidate) => candidate === text.toLowerCase());
    if (choice === undefined) throw new Error(`'${text}' is not one of ${choices.join(', ')}`);
    return choice;
  };
}

export function onOrOff(text: string): boolean {
  return ['true', '1'].includes(oneOf(['true', 'false', '1', '0'])(text));
}

export function secondsAsMs(least: number, most: number): (text: string) => number {
  return (text) => {
    const seconds = /^\d+$/.test(text) ? Number(text) : Number.NaN;
    if (seconds >= least && seconds <= most) return seconds * 1000;
    throw new Error(`'${text}' is not a whole number of seconds from ${least} to ${most}`);
  };
}

export function commaList(text: string): string[] {
  return nonEmpty(text)
    .split(',')
    .map((item) => item.trim());
}

export function httpUrl(text: string): string {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password || url.search || url.hash) {
    throw new Error('it is not a plain http:// or https:// URL');
  }
  return url.href.replace(/\/+$/, '');
}

export const LOG_LEVEL = {
  placeholder: 'LEVEL',
  help: 'debug, info, warn or error (default: info)',
  parse: oneOf(['debug', 'info', 'warn', 'error']),
};

function variableOf(name: string): string {
  return `BERTH_${name.toUpperCase().replaceAll('-', '_')}`;
}

/** It must not promise a variable for a flag that has none, such as `--dry-run`. */
function describeVariables({ options }: Command, table: SettingTable): string {
  const names = [...Object.keys(table), 'config'];
  const example = `--${names[0]} is ${variableOf(names[0] ?? '')}`;
  const others = options.filter((option) => !names.includes(option.name())).map(({ long }) => long);
  if (others.length === 0) return `Each option is also a variable: ${example}.`;
  if (others.length === 1) return `Each option but ${others[0]} is also a variable: ${example}.`;
  const variables = [...names.map(variableOf), ...options.flatMap(({ envVar }) => envVar ?? [])];
  return `Variables for the options of those names: ${variables.join(', ')}.`;
}

export function addSettings(command: Command, table: SettingTable): Command {
  for (const [name, { placeholder, help, list }] of Object.entries({ ...table, config: CONFIG })) {
    const option = new Option(placeholder ? `--${name} <${placeholder}>` : `--${name}`, help);
    if (list)
      option.argParser((value: string, earlier?: string) => (earlier ? `${earlier},${value}` : value));
    command.addOption(option);
  }
  return command.addHelpText('after', () => `\n${describeVariables(command, table)}`);
}

async function readConfig(file: string, table: SettingTable): Promise<Map<string, string>> {
  const refuse = (reason: string): StartupError =>
    new StartupError(`Cannot use the config file ${file}: ${reason}`);
  const content = await readYaml(file).catch((error) => {
    throw refuse(messageOf(error));
  });
  if (!(content instanceof Map)) throw refuse('it must be lines of `option: value`');

  const values = new Map<string, string>();
  for (const [key, value] of content) {
    if (!Object.hasOwn(table, key)) throw refuse(`'${key}' is not one of ${Object.keys(table).join(', ')}`);
    const items = Array.isArray(value) && table[key]?.list ? value : [value];
    if (!items.every((item) => typeof item === 'string')) throw refuse(`${key} must be plain text`);
    values.set(key, items.join(','));
  }
  return values;
}

/** A flag beats a variable, which beats the config file. A variable that is empty counts as unset. */
export async function readSettings<Table extends SettingTable>(
  command: Command,
  table: Table,
): Promise<Settings<Table>> {
  const flagOf = (name: string): string | undefined => {
    return command.getOptionValue(new Option(`--${name}`).attributeName())?.toString();
  };
  const configFile = flagOf('config') ?? (process.env.BERTH_CONFIG || undefined);
  const config = configFile === undefined ? undefined : await readConfig(configFile, table);

  const settings: Record<string, unknown> = {};
  for (const [name, setting] of Object.entries(table)) {
    const sources = [
      { source: `--${name}`, text: flagOf(name) },
      { source: variableOf(name), text: process.env[variableOf(name)] || undefined },
      { source: `${name} in ${configFile}`, text: config?.get(name) },
    ];
    const given = sources.find(({ text }) => text !== undefined);
    try {
      if (given?.text !== undefined) settings[name] = setting.parse(given.text);
    } catch (error) {
      throw new StartupError(`Bad ${given?.source}: ${messageOf(error)}`);
    }
  }
  return settings as Settings<Table>;
}
