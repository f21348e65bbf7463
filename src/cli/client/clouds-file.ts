import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import path from 'node:path';
import { messageOf, readYaml, StartupError } from '../../platform/index.ts';

const SUFFIXES = ['yaml', 'yml', 'json'];
const NO_VALUE = ['', '~', 'null', 'Null', 'NULL'];

type Mapping = ReadonlyMap<unknown, unknown>;

/** One cloud's settings. Those under `auth` and those beside it are looked up alike, as openstacksdk does. */
export class CloudEntry {
  readonly #origin: string;
  readonly #values: Mapping;
  readonly #spell: (key: string) => string;

  /** `spell` gives a key as the user writes it, for messages. */
  constructor(origin: string, values: Mapping, spell = (key: string): string => key) {
    this.#origin = origin;
    this.#values = values;
    this.#spell = spell;
  }

  /** The same entry, with this value for a key that it lacks. */
  withDefault(key: string, value: string | undefined): CloudEntry {
    return new CloudEntry(this.#origin, new Map([[key, value], ...this.#values]), this.#spell);
  }

  /** The value of the first of these keys that has one. */
  text(...keys: string[]): string | undefined {
    for (const key of keys) {
      const value = this.#values.get(key);
      if (value === undefined) continue;
      if (typeof value !== 'string') throw this.refusal(`${key} must be plain text; put it in quotes`);
      return value;
    }
    return undefined;
  }

  required(...keys: string[]): string {
    const value = this.text(...keys);
    if (value === undefined) throw this.lacks(...keys);
    return value;
  }

  /** `parse` throws an error that says what is wrong with the text. */
  parsed<Value>(key: string, parse: (text: string) => Value): Value | undefined {
    const text = this.text(key);
    try {
      return text === undefined ? undefined : parse(text);
    } catch (error) {
      throw this.refusal(`bad ${this.#spell(key)}: ${messageOf(error)}`);
    }
  }

  lacks(...keys: string[]): StartupError {
    return this.refusal(`it has no ${keys.map(this.#spell).join(' or ')}`);
  }

  refusal(reason: string): StartupError {
    return new StartupError(`Cannot use ${this.#origin}: ${reason}`);
  }
}

function searchPath(): string[] {
  const userDirs = [process.env.XDG_CONFIG_HOME, path.join(homedir(), '.config')];
  const configDirs = userDirs.flatMap((dir) => (dir ? [path.join(dir, 'openstack')] : []));
  return [...new Set([process.cwd(), ...configDirs, '/etc/xdg/openstack', '/etc/openstack'])];
}

/** A variable that names a missing file is not passed over, because the next file may describe another cloud. */
function findFile(stem: string, variable: string): string | undefined {
  const usual = searchPath().flatMap((dir) => SUFFIXES.map((suffix) => path.join(dir, `${stem}.${suffix}`)));
  return process.env[variable] || usual.find((file) => existsSync(file));
}

async function readClouds(file: string): Promise<Mapping> {
  const refuse = (reason: string): StartupError => new StartupError(`Cannot read ${file}: ${reason}`);
  const content = await readYaml(file).catch((error) => {
    throw refuse(messageOf(error));
  });
  const clouds = content instanceof Map ? content.get('clouds') || new Map() : undefined;
  if (!(clouds instanceof Map)) throw refuse('it must have `clouds:`, and each cloud by name below that');
  return clouds;
}

/** The settings that have a value, with `auth` folded in. Dashes in keys count as underscores. */
function flatten(cloud: unknown): Map<unknown, unknown> {
  if (!(cloud instanceof Map)) throw new Error('it and its auth must be lines of `key: value`');
  const entries = [...cloud].filter(([, value]) => value !== null && !NO_VALUE.includes(value));
  const values = new Map(entries.map(([key, value]) => [String(key).replaceAll('-', '_'), value]));
  return values.has('auth') ? new Map([...values, ...flatten(values.get('auth'))]) : values;
}

/** Without a `region_name`, the first of `regions` is meant. A region may bring settings of its own. */
function withRegion(values: Mapping): Mapping {
  const listed = values.get('regions') ?? [];
  if (!Array.isArray(listed)) throw new Error('regions must be a list');
  const regions = listed.map((region) => (region instanceof Map ? region : new Map([['name', region]])));
  const name = values.get('region_name') ?? regions[0]?.get('name');
  const overrides = regions.find((region) => region.get('name') === name)?.get('values') || new Map();
  return new Map([...values, ...flatten(overrides), ['region_name', name]]);
}

/** The cloud of this name, where each file overrides those before it. */
export async function readCloudEntry(name: string, files: readonly string[]): Promise<CloudEntry> {
  const contents = await Promise.all(files.map(readClouds));
  const parts = contents.filter((clouds) => clouds.has(name)).map((clouds) => clouds.get(name));
  const where = files.join(' and ');
  if (parts.length === 0) {
    const known = new Set(contents.flatMap((clouds) => [...clouds.keys()]));
    const others = known.size > 0 ? `, only ${[...known].join(', ')}` : '';
    throw new StartupError(`There is no cloud named ${name} in ${where}${others}.`);
  }
  const origin = `the cloud ${name} in ${where}`;
  try {
    return new CloudEntry(origin, withRegion(new Map(parts.flatMap((part) => [...flatten(part)]))));
  } catch (error) {
    throw new StartupError(`Cannot use ${origin}: ${messageOf(error)}`);
  }
}

/** Looks where openstacksdk looks: the first `clouds.yaml`, with the first `secure.yaml` laid over it. */
export async function findCloudEntry(name: string): Promise<CloudEntry> {
  const clouds = findFile('clouds', 'OS_CLIENT_CONFIG_FILE');
  if (clouds === undefined) {
    const places = searchPath().join(', ');
    throw new StartupError(`There is no clouds.yaml in ${places}. OS_CLIENT_CONFIG_FILE can name one.`);
  }
  const secure = findFile('secure', 'OS_CLIENT_SECURE_FILE');
  return readCloudEntry(name, secure === undefined ? [clouds] : [clouds, secure]);
}
