import type { Baremetal } from '../context.ts';
import type { Node } from '../nodes/node.ts';
import { checkJob } from './checks.ts';
import { imageKeyOf } from './image-link.ts';
import type { Inventory } from './inventory.ts';
import { bootUrl } from './ipxe.ts';
import type { Ramdisk } from './ramdisk.ts';
import { deleteSession, type Session } from './session-store.ts';
import type { Sessions } from './sessions.ts';
import { StepRun } from './step-run.ts';
import { checkStep, tasksOf } from './steps.ts';

/** Registering wakes the waiter, so this only covers news that was lost. */
const RECHECK_MS = 60_000;

function inventoryIn({ inventory }: Session): Inventory | undefined {
  return inventory === null ? undefined : JSON.parse(inventory);
}

function progressOf(session: Session | undefined): string {
  if (!session?.address)
    return "No ramdisk has called from the node's address. Look at the console of the machine.";
  return `The ramdisk called from ${session.address}, but Berth has taken no heartbeat from it.`;
}

/** A ramdisk that runs ironic-python-agent, or speaks its protocol. */
export function agentRamdisk(bm: Baremetal, sessions: Sessions): Ramdisk {
  async function registered(node: Node, signal: AbortSignal): Promise<Session> {
    let latest: Session | undefined;
    const look = async (session: Session): Promise<Session | undefined> => {
      latest = session;
      return session.port === null ? undefined : session;
    };
    try {
      return await sessions.watch(node.id, signal, () => RECHECK_MS, look);
    } catch (error) {
      throw signal.aborted ? new Error(progressOf(latest)) : error;
    }
  }

  return {
    check: (node, job) => checkJob(bm.settings, node, job),
    checkStep,
    expect: (tx, node) => sessions.begin(tx, node.id),
    dismiss: (tx, node) => deleteSession(tx, node.id),

    async untilReady(node, signal) {
      const inventory = inventoryIn(await registered(node, signal));
      return inventory?.error === null ? { bootMode: inventory.bootMode } : {};
    },

    async run(node, job, step, signal) {
      const session = await registered(node, signal);
      const imageUrl = bootUrl(
        bm.settings,
        `images/${node.id}/${imageKeyOf(sessions.tokenOf(session) ?? '')}`,
      );
      const tasks = tasksOf({ node, job, step, imageUrl, inventory: inventoryIn(session) });
      await new StepRun(bm, sessions, session, signal).perform(tasks);
    },

    async inspect(node, signal) {
      const inventory = inventoryIn(await registered(node, signal));
      if (!inventory)
        throw new Error('The ramdisk has sent no report of the hardware that Berth could read.');
      if (inventory.error !== null) throw new Error(`The ramdisk says: ${inventory.error}.`);
      return inventory.findings;
    },
  };
}
