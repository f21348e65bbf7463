import { OLD_COMPUTE_RECORDS } from '../../compute/index.ts';
import { OLD_IDENTITY_RECORDS } from '../../identity/index.ts';
import { OLD_PLATFORM_RECORDS, type Prunable } from '../../platform/index.ts';
import { OLD_LEASES } from '../../reservation/index.ts';

/** All that is pruned. */
export const OLD_RECORDS: readonly Prunable[] = [
  ...OLD_IDENTITY_RECORDS,
  ...OLD_PLATFORM_RECORDS,
  ...OLD_COMPUTE_RECORDS,
  OLD_LEASES,
];
