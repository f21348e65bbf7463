import { sleep } from '../../platform/index.ts';
import type { Baremetal } from '../context.ts';
import { isBusy } from './standing.ts';
import { findNode } from './store.ts';

const PAUSE_MS = 20;
const MOST_PAUSES = 100;

/**
 * Ironic waits some seconds for a node's lock, so clients send a fake node one request after another and expect no
 * 409. Its work is only a few commits, and this lets them finish. A real node would be busy for far longer.
 */
export async function letFakeFinish({ db, clock }: Baremetal, idOrName: string): Promise<void> {
  for (let pauses = 0; pauses < MOST_PAUSES; pauses++) {
    const node = await db.read((reader) => findNode(reader, idOrName));
    if (node?.driver !== 'fake-hardware' || !isBusy(node)) return;
    await sleep(clock, PAUSE_MS, db.superseded);
  }
}
