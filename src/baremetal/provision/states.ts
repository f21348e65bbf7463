import type { ProvisionState } from '../../portable/index.ts';

export { PROVISION_STATES, type ProvisionState } from '../../portable/index.ts';

/** An operation is at work on the node. */
export const WORKING_STATES: ReadonlySet<ProvisionState> = new Set([
  'verifying',
  'inspecting',
  'inspect wait',
  'cleaning',
  'clean wait',
  'deploying',
  'wait call-back',
  'deleting',
  'adopting',
  'rescuing',
  'unrescuing',
]);

/** A tenant's system is, or may be, on the node's disks. */
export const OCCUPIED_STATES: ReadonlySet<ProvisionState> = new Set([
  'deploying',
  'wait call-back',
  'deploy failed',
  'active',
  'deleting',
  'error',
  'adopting',
  'rescuing',
  'rescue',
  'rescue failed',
  'unrescuing',
  'unrescue failed',
]);
