import { policy } from '../../identity/index.ts';
import type { GroupChange } from '../../network/index.ts';
import {
  allows,
  authorize,
  badRequest,
  type Caller,
  conflict,
  type Transaction,
} from '../../platform/index.ts';
import type { GuestAction } from '../../protocol/index.ts';
import type { Compute } from '../context.ts';
import { SHUTDOWN_GRACE_MS } from '../lifecycle/commands.ts';
import { beginDelete } from '../lifecycle/delete.ts';
import { guestImageOf } from '../lifecycle/guest-spec.ts';
import { beginPowerChange } from '../lifecycle/power.ts';
import { changeNodePower, deleteFromNode } from '../metal/requests.ts';
import { findOpenMove } from '../moves/store.ts';
import { beginUndo } from '../moves/undo.ts';
import { GIB } from '../scheduling/needs.ts';
import { type Asker, noteAction } from './history.ts';
import { checkServer } from './lookup.ts';
import { acceptRequest, requireLiveHost } from './requests.ts';
import { checkState, historyNameOf, type ServerRequest } from './rules.ts';
import type { TaskState } from './states.ts';
import { type Fault, findServer, flavorOf, imageOf, lockServer, type Server, updateServer } from './store.ts';

/** A rescue system's disk has no claim, so it may be as large as the server's own, or this. */
const RESCUE_ALLOWANCE_GB = 10;

/** The requests that are one command, the same for every server. */
const POWER_CHANGES = {
  start: { task: 'powering-on', action: { kind: 'start' } },
  stop: { task: 'powering-off', action: { kind: 'stop', graceMs: SHUTDOWN_GRACE_MS } },
  softReboot: { task: 'rebooting', action: { kind: 'reboot', graceMs: SHUTDOWN_GRACE_MS } },
  hardReboot: { task: 'rebooting_hard', action: { kind: 'reboot', graceMs: 0 } },
  pause: { task: 'pausing', action: { kind: 'pause' } },
  unpause: { task: 'unpausing', action: { kind: 'unpause' } },
  suspend: { task: 'suspending', action: { kind: 'suspend' } },
  resume: { task: 'resuming', action: { kind: 'start' } },
  unrescue: { task: 'unrescuing', action: { kind: 'unrescue', graceMs: SHUTDOWN_GRACE_MS } },
  crashDump: { task: 'triggering_crash_dump', action: { kind: 'crash-dump' } },
} satisfies Partial<Record<ServerRequest, { task: TaskState; action: GuestAction }>>;

export type PowerChange = keyof typeof POWER_CHANGES;

export function changePower(compute: Compute, asker: Asker, id: string, change: PowerChange): Promise<void> {
  return acceptRequest(compute, asker, id, change, async (tx, server) => {
    const { task, action }: { task: TaskState; action: GuestAction } = POWER_CHANGES[change];
    if (server.node_id !== null) return changeNodePower(compute, tx, server, task);
    const hostId = requireLiveHost(compute, server, historyNameOf(change));
    // A resize that could not be undone must be, before the guest runs again.
    const move = change === 'hardReboot' ? await findOpenMove(tx, id) : undefined;
    if (move) return beginUndo(compute, tx, server, move);
    const boots = action.kind === 'start' || action.kind === 'reboot';
    const command = boots ? { ...action, nics: await compute.ports.nicsOf(tx, id) } : action;
    await beginPowerChange(compute, tx, server, { hostId, task, action: command });
  });
}

export function changePassword(compute: Compute, asker: Asker, id: string, password: string): Promise<void> {
  return acceptRequest(compute, asker, id, 'changePassword', (tx, server) => {
    const hostId = requireLiveHost(compute, server, 'changePassword');
    if (!compute.fleet.directory.byId(hostId)?.report.hypervisor.setsPasswords) {
      throw conflict(`Cannot set the password of instance ${id}: its guest has no agent.`);
    }
    const action = { kind: 'set-password', password } as const;
    return beginPowerChange(compute, tx, server, { hostId, task: 'updating_password', action });
  });
}

/** With no image, the server boots a fresh copy of its own. */
export function rescueServer(
  compute: Compute,
  asker: Asker,
  id: string,
  { imageId, adminPassword }: { imageId: string | undefined; adminPassword: string },
): Promise<void> {
  return acceptRequest(compute, asker, id, 'rescue', async (tx, server) => {
    const hostId = requireLiveHost(compute, server, 'rescue');
    const image =
      imageId === undefined ? imageOf(server) : await compute.images.resolve(tx, asker.caller, imageId);
    if ((image.minRamMb ?? 0) > flavorOf(server).memoryMb) {
      throw badRequest(`Flavor's memory is too small for requested image, which needs ${image.minRamMb} MB.`);
    }
    const mostGb = Math.max(flavorOf(server).rootDiskGb, RESCUE_ALLOWANCE_GB);
    if (imageId !== undefined && image.virtualSizeBytes > mostGb * GIB) {
      throw badRequest(
        `Image ${image.id} is too large to rescue this server with: the most is ${mostGb} GB.`,
      );
    }
    const rescue = { image: guestImageOf(image), adminPassword };
    const nics = await compute.ports.nicsOf(tx, id);
    const action = { kind: 'rescue', rescue, graceMs: SHUTDOWN_GRACE_MS, nics } as const;
    await beginPowerChange(
      compute,
      tx,
      server,
      { hostId, task: 'rescuing', action },
      { other_image_id: image.id },
    );
  });
}

export function beginRemoval(compute: Compute, tx: Transaction, server: Server): Promise<void> {
  return server.node_id === null ? beginDelete(compute, tx, server) : deleteFromNode(compute, tx, server);
}

/** Allowed in every state, and overtakes whatever else the server is doing. */
export function deleteServer(compute: Compute, asker: Asker, id: string): Promise<void> {
  return acceptRequest(compute, asker, id, 'delete', (tx, server) => beginRemoval(compute, tx, server));
}

/** An owner's lock does not replace an admin's. */
export function lockAgainstChanges(
  compute: Compute,
  asker: Asker,
  id: string,
  reason: string | null,
): Promise<void> {
  return compute.db.write(async (tx) => {
    const server = checkServer(asker.caller, policy.server.write, id, await lockServer(tx, id));
    const by = allows(asker.caller, policy.server.overrideLock) ? 'admin' : 'owner';
    if (server.locked_by !== null && by === 'owner') return;
    await updateServer(tx, id, compute.clock.now(), { locked_by: by, locked_reason: reason });
    await noteAction(compute, tx, server, 'lock', asker);
  });
}

export function unlock(compute: Compute, asker: Asker, id: string): Promise<void> {
  return compute.db.write(async (tx) => {
    const server = checkServer(asker.caller, policy.server.write, id, await lockServer(tx, id));
    if (server.locked_by === 'admin') authorize(asker.caller, policy.server.overrideLock);
    await updateServer(tx, id, compute.clock.now(), { locked_by: null, locked_reason: null });
    await noteAction(compute, tx, server, 'unlock', asker);
  });
}

/** Every task ends by itself, so this clears none. Nor does it leave a state that holds a claim or an image. */
export function resetState(
  compute: Compute,
  asker: Asker,
  id: string,
  state: 'active' | 'error',
): Promise<void> {
  return compute.db.write(async (tx) => {
    const server = checkServer(asker.caller, policy.server.resetState, id, await lockServer(tx, id));
    checkState(asker.caller, server, 'resetState');
    if (state === 'active' && server.host_id === null && server.node_id === null) {
      throw conflict(`Cannot 'os-resetState' instance ${id} to active because it is on no host.`);
    }
    const fault: Fault = { message: 'An administrator reset the state to error.', at: compute.clock.now() };
    const kept = state === 'error' ? (server.fault ?? JSON.stringify(fault)) : null;
    await updateServer(tx, id, fault.at, { vm_state: state, fault: kept });
    await noteAction(compute, tx, server, 'resetState', asker);
  });
}

/** The groups belong to the ports, so this needs neither a task nor a live host. */
export function changeSecurityGroup(
  compute: Compute,
  caller: Caller,
  id: string,
  change: Pick<GroupChange, 'action' | 'group'>,
): Promise<void> {
  return compute.db.write(async (tx) => {
    const server = checkServer(caller, policy.server.write, id, await lockServer(tx, id));
    await compute.ports.changeGroup(tx, { ...change, serverId: id, projectId: server.project_id });
  });
}

/** The last `lines` lines, or all that the host keeps. */
export async function readConsole(
  compute: Compute,
  caller: Caller,
  id: string,
  lines: number | undefined,
): Promise<string> {
  const stored = await compute.db.read((reader) => findServer(reader, id));
  const server = checkServer(caller, policy.server.readConsole, id, stored);
  const hostId = requireLiveHost(compute, server, 'os-getConsoleOutput');
  const log = await compute.fleet.agents.readConsole(hostId, id);
  if (log === undefined) throw conflict(`Instance ${id} is not ready`);

  // The guest wrote this, and the reader's terminal would obey its control characters.
  const printable = log.replace(/[^\P{Cc}\t\n]/gu, '');
  if (lines === undefined) return printable;
  return lines === 0 ? '' : printable.split('\n').slice(-lines).join('\n');
}
