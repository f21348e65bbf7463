import type { Transaction, Workflow } from '../../platform/index.ts';
import type { GuestAction } from '../../protocol/index.ts';
import type { Compute } from '../context.ts';
import type { TaskState, VmState } from '../servers/states.ts';
import type { Server, ServerChange } from '../servers/store.ts';
import { beginTask, type Errand, failureOf, onServer, sendCommand } from './commands.ts';
import { endInError, endTask } from './observe.ts';

const KIND = 'server.power';

interface PowerErrand extends Errand {
  readonly action: GuestAction;
}

/** Where an action leads that does more than change the power. */
const LEADS_TO: Partial<Record<GuestAction['kind'], VmState>> = { rescue: 'rescued', unrescue: 'active' };

/** Begins a task that is one command to the server's host. */
export function beginPowerChange(
  compute: Compute,
  tx: Transaction,
  server: Server,
  { hostId, task, action }: { hostId: string; task: TaskState; action: GuestAction },
  change: ServerChange = {},
): Promise<void> {
  return beginTask(compute, tx, server, KIND, { hostId, action }, { ...change, task_state: task });
}

/** Needs no undo: whether it worked or not, the server ends up as its host last saw it. */
export function powerWorkflow(compute: Compute): Workflow<PowerErrand> {
  return {
    kind: KIND,
    firstStep: 'switch',
    steps: {
      async switch(context) {
        const { action, hostId } = context.state;
        const delivery = await sendCommand(compute, context, action);
        const failure = failureOf(
          compute,
          hostId,
          delivery,
          `The host did not carry out the ${action.kind}.`,
        );
        return onServer(context, async (tx, server) => {
          const change = action.kind === 'rescue' ? { other_image_id: null } : {};
          // The host may yet boot the rescue image, and its word on the power would not show that. An unrescue suits both.
          if (failure && action.kind === 'rescue' && delivery.outcome === 'unanswered') {
            return endInError(compute, tx, server, { ...failure, liftedTo: 'rescued' }, change);
          }
          const state = (!failure && LEADS_TO[action.kind]) || server.vm_state;
          return endTask(compute, tx, { ...server, vm_state: state }, failure, change);
        });
      },
    },
  };
}
