import { RACK_CHECKS_PATH } from '../../baremetal/index.ts';
import { CHECK, type Check, limiter, messageOf, skippedCheck, Type } from '../../platform/index.ts';
import type { AdminCall } from '../client/berth-client.ts';
import { expectShape } from '../client/reply-shape.ts';
import { explainIfNotServed, listNodes } from '../rack/node-list.ts';

/** A silent BMC takes half a minute, so they are asked side by side. */
const NODES_AT_ONCE = 16;
const REPLY = Type.Object({ checks: Type.Array(CHECK) });

async function fetchChecks(call: AdminCall, query = ''): Promise<Check[]> {
  return expectShape(REPLY, await call('GET', RACK_CHECKS_PATH + query), `GET ${RACK_CHECKS_PATH}`).checks;
}

/** A node that cannot be asked about fails by itself, and the others are still checked. */
function checksOfNode(call: AdminCall, node: string): Promise<Check[]> {
  return fetchChecks(call, `?${new URLSearchParams({ node })}`).catch((error) => {
    return [{ name: node, status: 'failed', detail: messageOf(error), remedy: 'See berth node list.' }];
  });
}

/** The control plane makes the checks, as it has the passwords, the files and the routes that count. */
export async function* rackChecks(call: AdminCall, chosen: readonly string[]): AsyncGenerator<Check> {
  yield* await fetchChecks(call).catch(explainIfNotServed);
  const nodes = chosen.length > 0 ? chosen : (await listNodes(call)).map(({ name, uuid }) => name ?? uuid);
  if (nodes.length === 0) yield skippedCheck('nodes', 'There are none yet. berth node import adds them.');
  const inTurn = limiter(NODES_AT_ONCE, Infinity, '');
  const asked = nodes.map((node) => inTurn(() => checksOfNode(call, node)));
  for (const checks of asked) yield* await checks;
}
