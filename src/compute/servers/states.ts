import type { TaskState, VmState } from '../../portable/index.ts';
import type { Power } from '../../protocol/index.ts';

export type { TaskState, VmState };

export const POWER_STATE = { none: 0, running: 1, paused: 3, shutdown: 4, suspended: 7 } as const;
export type PowerState = (typeof POWER_STATE)[keyof typeof POWER_STATE];

/** Status and power are set as one of these pairs, so they cannot disagree. */
export const STATE_OF_POWER = {
  running: { vm_state: 'active', power_state: POWER_STATE.running },
  paused: { vm_state: 'paused', power_state: POWER_STATE.paused },
  suspended: { vm_state: 'suspended', power_state: POWER_STATE.suspended },
  off: { vm_state: 'stopped', power_state: POWER_STATE.shutdown },
  absent: { vm_state: 'error', power_state: POWER_STATE.none },
} as const satisfies Record<Power, { vm_state: VmState; power_state: PowerState }>;

export const STATUS_OF_STATE: Readonly<Record<VmState, string>> = {
  building: 'BUILD',
  active: 'ACTIVE',
  paused: 'PAUSED',
  suspended: 'SUSPENDED',
  stopped: 'SHUTOFF',
  rescued: 'RESCUE',
  resized: 'VERIFY_RESIZE',
  shelved: 'SHELVED',
  shelved_offloaded: 'SHELVED_OFFLOADED',
  error: 'ERROR',
  deleted: 'DELETED',
};

export interface TaskStatus {
  readonly status: string;
  readonly states: readonly VmState[];
  readonly tasks: readonly TaskState[];
}

/** While one of the tasks runs in one of the states, it gives the status. */
export const TASK_STATUSES: readonly TaskStatus[] = [
  { status: 'REBOOT', states: ['active'], tasks: ['rebooting'] },
  { status: 'HARD_REBOOT', states: ['active'], tasks: ['rebooting_hard'] },
  { status: 'PASSWORD', states: ['active'], tasks: ['updating_password'] },
  { status: 'REBUILD', states: ['active', 'stopped', 'error'], tasks: ['rebuilding'] },
  { status: 'MIGRATING', states: ['active', 'paused'], tasks: ['migrating'] },
  { status: 'RESIZE', states: ['active', 'stopped'], tasks: ['resize_migrating', 'resize_finish'] },
  { status: 'REVERT_RESIZE', states: ['resized'], tasks: ['resize_reverting'] },
];

export function statusOf(state: VmState, task: TaskState | null): string {
  const busy =
    task && TASK_STATUSES.find(({ states, tasks }) => states.includes(state) && tasks.includes(task));
  return busy ? busy.status : STATUS_OF_STATE[state];
}
