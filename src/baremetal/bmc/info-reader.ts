import { type ApiError, badRequest } from '../../platform/index.ts';
import type { DriverInfo } from './bmc.ts';

const YES = ['true', 'yes', 'on', '1'];
const NO = ['false', 'no', 'off', '0'];

/** Undefined for any other word. */
export function flagOf(word: string): boolean | undefined {
  const lower = word.toLowerCase();
  return [...YES, ...NO].includes(lower) ? YES.includes(lower) : undefined;
}

export function invalidSetting(key: string, reason: string): ApiError {
  return badRequest(`${key} in driver_info ${reason}.`);
}

/** Reads `driver_info`, where clients write a number or a flag as text just as often. No refusal repeats a value. */
export class InfoReader<Key extends string> {
  readonly #info: DriverInfo;

  /** Refuses the keys with the prefix that are not among the properties. */
  constructor(info: DriverInfo, prefix: string, properties: Readonly<Record<Key, string>>) {
    this.#info = info;
    const unknown = Object.keys(info).filter(
      (key) => key.toLowerCase().startsWith(prefix) && !Object.hasOwn(properties, key),
    );
    if (unknown.length === 0) return;
    const known = Object.keys(properties).join(', ');
    throw badRequest(`Berth does not support ${unknown.join(', ')} in driver_info. It reads ${known}.`);
  }

  /** Undefined if the key is absent or empty. */
  text(key: Key): string | undefined {
    const value = this.#info[key];
    if (value === undefined || value === null || value === '') return undefined;
    if (typeof value === 'object') throw invalidSetting(key, 'must be text');
    if (/\p{Cc}/u.test(String(value))) throw invalidSetting(key, 'may not hold control characters');
    return String(value);
  }

  required(key: Key): string {
    const value = this.text(key);
    if (value === undefined) throw invalidSetting(key, 'is missing');
    return value;
  }

  wholeNumber(key: Key, least: number, most: number): number | undefined {
    const value = this.text(key);
    if (value === undefined) return undefined;
    if (/^\d+$/.test(value) && Number(value) >= least && Number(value) <= most) return Number(value);
    throw invalidSetting(key, `must be a whole number from ${least} to ${most}`);
  }

  choice<const Choice extends string>(key: Key, choices: readonly Choice[]): Choice | undefined {
    const value = this.text(key)?.toLowerCase();
    if (value === undefined) return undefined;
    const chosen = choices.find((choice) => choice.toLowerCase() === value);
    if (chosen === undefined) throw invalidSetting(key, `must be one of ${choices.join(', ')}`);
    return chosen;
  }

  flag(key: Key): boolean | undefined {
    const value = this.text(key);
    if (value === undefined) return undefined;
    const flag = flagOf(value);
    if (flag === undefined) throw invalidSetting(key, 'must be true or false');
    return flag;
  }
}
