import { unsupported } from '../../platform/index.ts';
import type { OrderedStep, Ramdisk } from '../ramdisk/ramdisk.ts';

const ERASURES = ['erase_devices', 'erase_devices_metadata'];

function checkStep(job: 'deploy' | 'clean', { interface: kind, step }: OrderedStep): void {
  if (kind !== 'deploy' || !ERASURES.includes(step)) throw unsupported(`the ${job} step ${kind}.${step}`);
}

/** A ramdisk that needs nothing, and whose work is done at once. */
export const IDLE_RAMDISK: Ramdisk = {
  check: () => undefined,
  checkStep,
  expect: async () => undefined,
  dismiss: async () => undefined,
  untilReady: async () => ({}),
  run: async () => undefined,
  inspect: async () => ({ properties: {} }),
};
