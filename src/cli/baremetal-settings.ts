import { statSync } from 'node:fs';
import path from 'node:path';
import { type BaremetalSettings, kernelParametersOf } from '../baremetal/index.ts';
import { httpUrl, nonEmpty, oneOf, type Settings, secondsAsMs } from './settings.ts';

const DAY_SECONDS = 24 * 60 * 60;

function existingFile(text: string): string {
  const file = path.resolve(nonEmpty(text));
  if (!statSync(file, { throwIfNoEntry: false })?.isFile()) throw new Error(`there is no file ${file}`);
  return file;
}

function parseKernelParameters(text: string): string {
  kernelParametersOf({ kernelParameters: text });
  return text;
}

export const BAREMETAL_SETTINGS = {
  'provisioning-network': {
    placeholder: 'NAME',
    help: 'the flat or VLAN network on which nodes boot the ramdisk',
    parse: nonEmpty,
  },
  'provisioning-url': {
    placeholder: 'URL',
    help: "Berth's address, as a node on that network reaches it",
    parse: httpUrl,
  },
  'deploy-kernel': { placeholder: 'FILE', help: "the ramdisk's kernel", parse: existingFile },
  'deploy-ramdisk': { placeholder: 'FILE', help: 'a ramdisk with ironic-python-agent', parse: existingFile },
  'kernel-parameters': {
    placeholder: 'TEXT',
    help: "added to the ramdisk's kernel command line",
    parse: parseKernelParameters,
  },
  erase: {
    placeholder: 'HOW',
    help: "between tenants, erase a node's partition tables (quick) or all of its disks (full) (default: quick)",
    parse: oneOf(['quick', 'full']),
  },
  'power-check': {
    placeholder: 'SECONDS',
    help: "how often each node's power is read (default: 60)",
    parse: secondsAsMs(1, DAY_SECONDS),
  },
  'step-timeout': {
    placeholder: 'SECONDS',
    help: 'the limit for each step of a deploy, cleaning or inspection (default: 1800)',
    parse: secondsAsMs(1, 7 * DAY_SECONDS),
  },
};

export function baremetalSettings(settings: Settings<typeof BAREMETAL_SETTINGS>): BaremetalSettings {
  return {
    provisioningNetwork: settings['provisioning-network'],
    provisioningUrl: settings['provisioning-url'],
    deployKernel: settings['deploy-kernel'],
    deployRamdisk: settings['deploy-ramdisk'],
    kernelParameters: settings['kernel-parameters'],
    erase: settings.erase,
    powerCheckMs: settings['power-check'],
    stepTimeoutMs: settings['step-timeout'],
  };
}
