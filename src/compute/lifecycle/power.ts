import type { Transaction, Workflow } from '../../platform/index.ts';
import type { GuestAction } from '../../protocol/index.ts';
import type { Compute } from '../context.ts';
import { finishAction } from '../servers/history.ts';
import type { TaskState } from '../servers/states.ts';
import { type Server, updateServer } from '../servers/store.ts';
import { type Errand, epochAfter, onServer, outcomeOf, sendCommand } from './commands.ts';
import { recordPower } from './observe.ts';

const KIND = 'server.power';

interface PowerErrand extends Errand {
  readonly action: GuestAction;
}

export async function beginPowerChange(
  compute: Compute,
  tx: Transaction,
  server: Server,
  { hostId, task, action }: { hostId: string; task: TaskState; action: GuestAction },
): Promise<void> {
  const errand: PowerErrand = { hostId, epoch: epochAfter(compute, server.epoch), action };
  await updateServer(tx, server.id, compute.clock.now(), { task_state: task, epoch: errand.epoch });
  await compute.operations.enqueue(tx, KIND, server.id, errand);
}

/** Needs no undo: whether it worked or not, the server ends up as its host last saw it. */
export function powerWorkflow(compute: Compute): Workflow<PowerErrand> {
  return {
    kind: KIND,
    firstStep: 'switch',
    steps: {
      async switch(context) {
        const delivery = await sendCommand(compute, context, context.state.action);
        const failure = delivery.outcome === 'done' ? undefined : delivery.reason;
        return onServer(context, async (tx, server) => {
          await recordPower(compute, tx, server, { task_state: null });
          await finishAction(compute, tx, server, failure === undefined ? undefined : { message: failure });
          return outcomeOf(failure);
        });
      },
    },
  };
}
