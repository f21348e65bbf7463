import type { Power } from '../../protocol/index.ts';

export type VmState = 'building' | 'active' | 'stopped' | 'error' | 'deleted';
export type TaskState =
  'spawning' | 'powering-on' | 'powering-off' | 'rebooting' | 'rebooting_hard' | 'deleting';

export const POWER_STATE = { none: 0, running: 1, shutdown: 4 } as const;
export type PowerState = (typeof POWER_STATE)[keyof typeof POWER_STATE];

/** Status and power are only ever set as one of these pairs, so they cannot disagree. */
export const STATE_OF_POWER = {
  running: { vm_state: 'active', power_state: POWER_STATE.running },
  off: { vm_state: 'stopped', power_state: POWER_STATE.shutdown },
  absent: { vm_state: 'error', power_state: POWER_STATE.none },
} as const satisfies Record<Power, { vm_state: VmState; power_state: PowerState }>;

export const STATUS_OF_STATE: Readonly<Record<VmState, string>> = {
  building: 'BUILD',
  active: 'ACTIVE',
  stopped: 'SHUTOFF',
  error: 'ERROR',
  deleted: 'DELETED',
};

/** While one of these runs on an active server, it gives the status. */
export const STATUS_OF_TASK: Readonly<Partial<Record<TaskState, string>>> = {
  rebooting: 'REBOOT',
  rebooting_hard: 'HARD_REBOOT',
};

export function statusOf(state: VmState, task: TaskState | null): string {
  return (state === 'active' && task && STATUS_OF_TASK[task]) || STATUS_OF_STATE[state];
}
