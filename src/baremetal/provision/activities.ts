import type { Baremetal } from '../context.ts';
import type { Node } from '../nodes/node.ts';
import type { OrderedStep } from '../ramdisk/ramdisk.ts';
import type { Stage } from './stages.ts';
import type { ProvisionState } from './states.ts';

interface ActivityStates {
  /** How a failure begins. */
  readonly title: string;
  readonly working: ProvisionState;
  /** While the ramdisk has the work. */
  readonly waiting?: ProvisionState;
  readonly failed: ProvisionState;
}

/** What a node can be put through, and the states that show it. */
export const ACTIVITIES = {
  verify: { title: 'Verifying', working: 'verifying', failed: 'enroll' },
  inspect: { title: 'Inspection', working: 'inspecting', waiting: 'inspect wait', failed: 'inspect failed' },
  clean: { title: 'Cleaning', working: 'cleaning', waiting: 'clean wait', failed: 'clean failed' },
  deploy: { title: 'The deploy', working: 'deploying', waiting: 'wait call-back', failed: 'deploy failed' },
  teardown: { title: 'The teardown', working: 'deleting', failed: 'error' },
  adopt: { title: 'Adoption', working: 'adopting', failed: 'adopt failed' },
  rescue: { title: 'The rescue', working: 'rescuing', failed: 'rescue failed' },
  unrescue: { title: 'The unrescue', working: 'unrescuing', failed: 'unrescue failed' },
} as const satisfies Record<string, ActivityStates>;

export type ActivityName = keyof typeof ACTIVITIES;

export function statesOf(name: ActivityName): ActivityStates {
  return ACTIVITIES[name];
}

export interface Activity {
  readonly name: ActivityName;
  readonly stages: readonly Stage[];
}

const ON: Stage = { kind: 'power', to: 'power on' };
export const OFF: Stage = { kind: 'power', to: 'power off' };
const AWAIT_NETWORK: Stage = { kind: 'await-network' };

/** The power is off whenever the network changes, so no system ever runs on a network that is not meant for it. */
function inRamdisk(work: readonly Stage[]): Stage[] {
  return [
    OFF,
    { kind: 'connect', side: 'provisioning' },
    AWAIT_NETWORK,
    { kind: 'boot-device', device: 'pxe' },
    ON,
    { kind: 'await-ramdisk' },
    ...work,
    OFF,
  ];
}

const DISCONNECT: Stage = { kind: 'connect', side: 'nowhere' };
const TO_TENANT: readonly Stage[] = [{ kind: 'connect', side: 'tenant' }, AWAIT_NETWORK];

export const VERIFY: Activity = { name: 'verify', stages: [{ kind: 'read-power' }] };
export const INSPECT: Activity = {
  name: 'inspect',
  stages: [...inRamdisk([{ kind: 'inspect' }]), DISCONNECT],
};
export const TEARDOWN: Activity = { name: 'teardown', stages: [OFF] };
export const ADOPT: Activity = { name: 'adopt', stages: [{ kind: 'read-power' }, ...TO_TENANT] };
export const RESCUE: Activity = { name: 'rescue', stages: [OFF, ON] };
export const UNRESCUE: Activity = { name: 'unrescue', stages: [OFF, ON] };

export function cleaning(steps: readonly OrderedStep[]): Activity {
  const work = steps.map((step): Stage => ({ kind: 'step', job: 'clean', step }));
  return { name: 'clean', stages: [...inRamdisk(work), DISCONNECT] };
}

/** What comes between two tenants. */
export function automatedCleaning({ settings }: Baremetal, node: Node): Activity {
  if (node.automated_clean === false) return { name: 'clean', stages: [DISCONNECT] };
  const step = settings.erase === 'full' ? 'erase_devices' : 'erase_devices_metadata';
  return cleaning([{ interface: 'deploy', step }]);
}

export function deploying(steps: readonly OrderedStep[], staysOff: boolean): Activity {
  const work = steps.map((step): Stage => ({ kind: 'step', job: 'deploy', step }));
  const boot: Stage[] = [{ kind: 'boot-device', device: 'disk' }, ...(staysOff ? [] : [ON])];
  return { name: 'deploy', stages: [...inRamdisk(work), ...TO_TENANT, ...boot] };
}
