import { setTimeout as delay } from 'node:timers/promises';
import type { ImportOutcome } from '../../baremetal/index.ts';
import { messageOf, StartupError } from '../../platform/index.ts';
import type { AdminCall } from '../client/berth-client.ts';
import { ProgressDisplay } from '../progress.ts';
import { printable } from '../text.ts';
import { type ListedNode, listNodes } from './node-list.ts';

const FIRST_POLL_MS = 20;
const LONGEST_POLL_MS = 2000;
/** Long enough for the control plane to restart. */
const MAX_MISSED_POLLS = 30;
/** A tenant may take a node before it is seen as available, so it is the failures that are listed. */
const SHORT_OF_AVAILABLE = ['enroll', 'manageable', 'inspect failed', 'clean failed'];

export interface Watched {
  readonly failures: number;
  /** As they were last seen, by id. */
  readonly nodes: ReadonlyMap<string, ListedNode>;
}

function failureOf(node: ListedNode | undefined): string | undefined {
  if (!node) return 'It was deleted.';
  if (!SHORT_OF_AVAILABLE.includes(node.provision_state)) return undefined;
  return node.last_error ?? `It stopped in the state ${node.provision_state}.`;
}

async function listPatiently(call: AdminCall): Promise<Map<string, ListedNode>> {
  for (let missed = 0; ; missed++) {
    try {
      return new Map((await listNodes(call)).map((node) => [node.uuid, node]));
    } catch (error) {
      if (!(error instanceof StartupError)) throw error;
      if (missed >= MAX_MISSED_POLLS) {
        throw new StartupError(
          `The nodes are imported, but cannot be watched. Run this again later. ${messageOf(error)}`,
        );
      }
    }
    await delay(LONGEST_POLL_MS);
  }
}

/** Until each node is available or has failed. A failure is told as soon as it is seen. */
export async function watchEnrolment(call: AdminCall, enrolling: readonly ImportOutcome[]): Promise<Watched> {
  const progress = new ProgressDisplay(process.stderr);
  const pending = new Set(enrolling);
  let failures = 0;
  try {
    for (let pollMs = FIRST_POLL_MS; ; pollMs = Math.min(pollMs * 2, LONGEST_POLL_MS)) {
      const nodes = await listPatiently(call);
      for (const outcome of pending) {
        const node = nodes.get(outcome.id);
        if (node?.target_provision_state === 'available') continue;
        pending.delete(outcome);
        const failure = failureOf(node);
        if (failure === undefined) continue;
        failures++;
        progress.endLine();
        console.error(printable(`${outcome.name} failed: ${failure}`));
      }
      progress.show('Nodes finished', enrolling.length - pending.size, enrolling.length);
      if (pending.size === 0) return { failures, nodes };
      await delay(pollMs);
    }
  } finally {
    progress.endLine();
  }
}
