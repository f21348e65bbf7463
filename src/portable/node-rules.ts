export const PROVISION_STATES = [
  'enroll',
  'verifying',
  'manageable',
  'inspecting',
  'inspect wait',
  'inspect failed',
  'cleaning',
  'clean wait',
  'clean failed',
  'available',
  'deploying',
  'wait call-back',
  'deploy failed',
  'active',
  'deleting',
  'error',
  'adopting',
  'adopt failed',
  'rescuing',
  'rescue',
  'rescue failed',
  'unrescuing',
  'unrescue failed',
] as const;

export type ProvisionState = (typeof PROVISION_STATES)[number];

const RESCUE_STATES = ['rescue', 'rescue failed', 'unrescue failed'] as const;

/** Which verb a node takes in which state. */
export const VERB_STATES = {
  manage: ['enroll', 'available', 'clean failed', 'inspect failed', 'adopt failed'],
  provide: ['manageable'],
  inspect: ['manageable', 'inspect failed'],
  clean: ['manageable'],
  adopt: ['manageable', 'adopt failed'],
  active: ['available', 'deploy failed'],
  rebuild: ['active', 'deploy failed', 'error'],
  deleted: ['active', 'deploying', 'wait call-back', 'deploy failed', 'error', ...RESCUE_STATES],
  abort: ['clean wait', 'inspect wait', 'wait call-back'],
  rescue: ['active', ...RESCUE_STATES],
  unrescue: RESCUE_STATES,
} as const satisfies Record<string, readonly ProvisionState[]>;

export type Verb = keyof typeof VERB_STATES;
