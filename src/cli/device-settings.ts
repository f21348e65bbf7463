import path from 'node:path';
import {
  checkCleaningProgram,
  type DeviceOptions,
  type DeviceSelector,
  findDevices,
} from '../agent/index.ts';
import { StartupError } from '../platform/index.ts';
import { LONGEST_CLEANING_MS } from '../protocol/index.ts';
import { pciAddressIn, pciIdsIn } from './pci.ts';
import { commaList, nonEmpty, type Settings, secondsAsMs } from './settings.ts';

const DEFAULT_CLEANING_MS = 60 * 60 * 1000;

function parseSelector(text: string): DeviceSelector {
  const address = pciAddressIn(text);
  const selector = address === undefined ? pciIdsIn(text) : { address };
  if (selector) return selector;
  throw new Error(`'${text}' is neither a PCI address such as 0000:3b:00.0 nor ids such as 10de:2330`);
}

function parseSelectors(text: string): DeviceSelector[] {
  return commaList(text).map(parseSelector);
}

export const DEVICE_SETTINGS = {
  device: {
    placeholder: 'PCI',
    help: 'a PCI device for guests, by address or as VENDOR:PRODUCT; repeatable',
    list: true,
    parse: parseSelectors,
  },
  'one-time-device': {
    placeholder: 'PCI',
    help: 'the same, for one that must be cleaned after each guest',
    list: true,
    parse: parseSelectors,
  },
  'clean-command': {
    placeholder: 'PROGRAM',
    help: 'cleans the one-time-use device whose address is its argument (default: an operator does)',
    parse: (text: string): string => path.resolve(nonEmpty(text)),
  },
  'clean-timeout': {
    placeholder: 'SECONDS',
    help: `how long that may take (default: ${DEFAULT_CLEANING_MS / 1000})`,
    parse: secondsAsMs(1, LONGEST_CLEANING_MS / 1000),
  },
};

/** Checks the settings against one another, and against the host. */
export function deviceOptions(
  settings: Settings<typeof DEVICE_SETTINGS>,
  sysfs?: string,
): Omit<DeviceOptions, 'stateDir'> {
  const { device: reusable = [], 'one-time-device': oneTimeUse = [] } = settings;
  const { 'clean-command': program, 'clean-timeout': timeoutMs } = settings;
  if (program === undefined && timeoutMs !== undefined)
    throw new StartupError('--clean-timeout needs --clean-command.');
  if (program !== undefined && oneTimeUse.length === 0)
    throw new StartupError('--clean-command needs --one-time-device.');
  if (program !== undefined) checkCleaningProgram(program);
  return {
    devices: findDevices({ reusable, oneTimeUse, hasCleaningCommand: program !== undefined }, sysfs),
    cleaning: program === undefined ? undefined : { program, timeoutMs: timeoutMs ?? DEFAULT_CLEANING_MS },
  };
}
