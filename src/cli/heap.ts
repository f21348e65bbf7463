import { setFlagsFromString } from 'node:v8';

/**
 * On a machine with much memory, V8 lets garbage reach three times the size of what is live before it collects.
 * A large cloud's process would then be mostly garbage. This allows half.
 */
export function limitHeapGrowth(): void {
  setFlagsFromString('--heap-growing-percent=50');
}
