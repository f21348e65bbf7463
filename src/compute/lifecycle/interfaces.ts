import { type Host, reachOf } from '../../fleet/index.ts';
import { policy } from '../../identity/index.ts';
import type { NicRequest, ServerPort } from '../../network/index.ts';
import {
  ApiError,
  type Caller,
  DONE,
  notFound,
  type Reader,
  sleep,
  type Workflow,
} from '../../platform/index.ts';
import type { Compute } from '../context.ts';
import type { Asker } from '../servers/history.ts';
import { checkServer } from '../servers/lookup.ts';
import { acceptRequest, requireLiveHost } from '../servers/requests.ts';
import { PLUGGABLE } from '../servers/rules.ts';
import { findServer, lockServer } from '../servers/store.ts';
import { beginTask, type Errand, failureOf, onServer, sendCommand } from './commands.ts';
import { endTask } from './observe.ts';

const KIND = 'server.interface';
const RESTORE = 'host.restore-interfaces';
/** Longer than a host gets to answer. */
const LONGEST_WAIT_MS = 600_000;
const BUSY_RETRY_MS = 5000;

interface Plugging extends Errand {
  readonly portId: string;
  readonly change: 'attach' | 'detach' | 'restore';
}

/** A detach that was not answered. */
interface Doubt {
  readonly serverId: string;
  readonly portId: string;
  readonly wasBusy?: boolean;
}

async function portsOf({ ports }: Compute, reader: Reader, id: string): Promise<ServerPort[]> {
  return (await ports.portsOf(reader, [id])).get(id) ?? [];
}

export function requirePort(ports: readonly ServerPort[], id: string, portId: string): ServerPort {
  const port = ports.find((candidate) => candidate.id === portId);
  if (!port) throw notFound(`Instance ${id} does not have a port with id ${portId}`);
  return port;
}

export function listInterfaces(compute: Compute, caller: Caller, id: string): Promise<ServerPort[]> {
  return compute.db.read(async (reader) => {
    checkServer(caller, policy.server.read, id, await findServer(reader, id));
    return portsOf(compute, reader, id);
  });
}

/** Answers once the guest has the interface, as Nova does. */
export async function attachInterface(
  compute: Compute,
  asker: Asker,
  id: string,
  nic: NicRequest | 'auto',
): Promise<ServerPort> {
  const portId = await acceptRequest(compute, asker, id, 'attachInterface', async (tx, server) => {
    const hostId = requireLiveHost(compute, server, 'attach_interface');
    const host = reachOf(compute.fleet.directory.byId(hostId) as Host);
    const owner = { serverId: id, projectId: server.project_id, availabilityZone: compute.zones.of(hostId) };
    const added = await compute.ports.addInterface(tx, asker.caller, owner, nic, host);
    const plugging = { hostId, portId: added, change: 'attach' };
    await beginTask(compute, tx, server, KIND, plugging, { task_state: 'attaching_interface' });
    return added;
  });
  await compute.operations.untilEnded(id, LONGEST_WAIT_MS);
  const port = (await listInterfaces(compute, asker.caller, id)).find((candidate) => candidate.id === portId);
  if (port) return port;
  throw new ApiError(500, `Failed to attach network adapter device to ${id}. Its history has the reason.`);
}

export function detachInterface(compute: Compute, asker: Asker, id: string, portId: string): Promise<void> {
  return acceptRequest(compute, asker, id, 'detachInterface', async (tx, server) => {
    requirePort(await portsOf(compute, tx, id), id, portId);
    const plugging = {
      hostId: requireLiveHost(compute, server, 'detach_interface'),
      portId,
      change: 'detach',
    };
    await beginTask(compute, tx, server, KIND, plugging, { task_state: 'detaching_interface' });
  });
}

/** A port is the server's before the guest gets it, and until the guest has let go of it. */
export function interfaceWorkflow(compute: Compute): Workflow<Plugging> {
  return {
    kind: KIND,
    firstStep: 'plug',
    steps: {
      async plug(context) {
        const { hostId, portId, change } = context.state;
        const all = await compute.db.read((reader) => compute.ports.nicsOf(reader, context.subject));
        const nics = all.filter((nic) => change !== 'detach' || nic.portId !== portId);
        const delivery = await sendCommand(compute, context, { kind: 'set-nics', nics });
        const failure = failureOf(compute, hostId, delivery, `The host could not ${change} the interface.`);
        return onServer(context, async (tx, server) => {
          const guestLacksIt = failure ? change === 'attach' : change === 'detach';
          if (guestLacksIt) await compute.ports.release(tx, server.id, portId);
          // After an attach, the guest has at worst an interface that leads nowhere, until it next starts.
          if (delivery.outcome === 'unanswered' && change !== 'attach') {
            const doubt: Doubt = { serverId: server.id, portId };
            await compute.operations.enqueue(tx, RESTORE, hostId, doubt);
          }
          return endTask(compute, tx, server, failure);
        });
      },
    },
  };
}

/**
 * A silent host may have carried out a detach that was given up. Once it is back, the guest is given the ports that its
 * server has. The subject is the host. A guest that cannot take them then gets them when it next starts from off.
 */
export function restoreInterfacesWorkflow(compute: Compute): Workflow<Doubt> {
  return {
    kind: RESTORE,
    firstStep: 'wait',
    steps: {
      async wait({ subject: hostId, state, signal }) {
        if (state.wasBusy) await sleep(compute.clock, BUSY_RETRY_MS, signal);
        await compute.fleet.agents.untilUp(hostId, signal);
        signal.throwIfAborted();
        return async (tx) => {
          const server = await lockServer(tx, state.serverId);
          if (server?.host_id !== hostId) return DONE;
          if (server.task_state !== null) return { next: 'wait', state: { ...state, wasBusy: true } };
          if (!PLUGGABLE.some((pluggable) => pluggable === server.vm_state)) return DONE;
          const plugging = { hostId, portId: state.portId, change: 'restore' };
          await beginTask(compute, tx, server, KIND, plugging, { task_state: 'attaching_interface' });
          return DONE;
        };
      },
    },
  };
}
