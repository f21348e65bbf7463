import { conflict } from '../../platform/index.ts';
import type { Compute } from '../context.ts';
import { findServer } from '../servers/store.ts';
import { changeNodeWorkflow } from './build.ts';
import { followNode, followPowerRequest } from './follow.ts';

/** Makes servers follow their nodes. */
export function startMetal(compute: Compute): void {
  const { nodes } = compute.baremetal;
  compute.operations.register(changeNodeWorkflow(compute));
  nodes.changed.register((tx, change) => followNode(compute, tx, change));
  nodes.powerAsked.register((tx, request) => followPowerRequest(compute, tx, request));
  // The ledger knows a consumer by this id, so the server's next claim would replace the node's.
  nodes.associating.register(async (tx, id) => {
    if (await findServer(tx, id)) throw conflict(`Instance ${id} is a server of the compute API.`);
  });
}
