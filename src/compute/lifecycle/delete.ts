import { DONE, type Transaction, type Workflow } from '../../platform/index.ts';
import type { Compute } from '../context.ts';
import { refundQuota } from '../quotas/index.ts';
import { quotaUsageOf } from '../scheduling/demands.ts';
import { finishAction } from '../servers/history.ts';
import { POWER_STATE } from '../servers/states.ts';
import { type Fault, flavorOf, type Server, updateServer } from '../servers/store.ts';
import { type Errand, epochAfter, onServer, outcomeOf, sendCommand } from './commands.ts';
import { recordPower } from './observe.ts';
import { vacate } from './teardown.ts';

const KIND = 'server.delete';

export async function beginDelete(compute: Compute, tx: Transaction, server: Server): Promise<void> {
  if (server.host_id === null) return bury(compute, tx, server);
  const errand: Errand = { hostId: server.host_id, epoch: epochAfter(compute, server.epoch) };
  await updateServer(tx, server.id, compute.clock.now(), { task_state: 'deleting', epoch: errand.epoch });
  await compute.operations.enqueue(tx, KIND, server.id, errand);
}

/** The row stays, for `changes-since` and the server's history, but without what its user put into it. */
async function bury(compute: Compute, tx: Transaction, server: Server): Promise<void> {
  const now = compute.clock.now();
  await refundQuota(tx, server.project_id, quotaUsageOf(flavorOf(server), 1));
  await compute.ports.release(tx, server.id);
  await finishAction(compute, tx, server, undefined);
  await updateServer(tx, server.id, now, {
    vm_state: 'deleted',
    task_state: null,
    power_state: POWER_STATE.none,
    host_id: null,
    deleted_at: now,
    fault: null,
    user_data: null,
    public_key: null,
    metadata: '{}',
  });
}

/** The guest may still be running, so the server keeps its ports and claim, and can be deleted again. */
async function failDelete(compute: Compute, tx: Transaction, server: Server, reason: string): Promise<void> {
  const fault: Fault = {
    message: 'The host could not delete the server.',
    details: reason,
    at: compute.clock.now(),
  };
  await recordPower(compute, tx, server, {
    vm_state: 'error',
    task_state: null,
    fault: JSON.stringify(fault),
  });
  await finishAction(compute, tx, server, fault);
}

export function deleteWorkflow(compute: Compute): Workflow<Errand> {
  return {
    kind: KIND,
    firstStep: 'destroy',
    steps: {
      async destroy(context) {
        const delivery = await sendCommand(compute, context, { kind: 'destroy' });
        return onServer(context, async (tx, server) => {
          if (delivery.outcome === 'failed') {
            await failDelete(compute, tx, server, delivery.reason);
            return outcomeOf(delivery.reason);
          }
          await bury(compute, tx, server);
          await vacate(compute, tx, server.id, context.state, delivery.outcome === 'done');
          return DONE;
        });
      },
    },
  };
}
