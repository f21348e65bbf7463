import type { Host } from '../../fleet/index.ts';
import { policy } from '../../identity/index.ts';
import { authorize, badRequest, conflict, type Flag, notFound } from '../../platform/index.ts';
import type { Compute } from '../context.ts';
import { type Flavor, findUsableFlavor } from '../flavors/index.ts';
import { beginTask } from '../lifecycle/commands.ts';
import { restingState } from '../lifecycle/observe.ts';
import { checkBootable } from '../scheduling/demands.ts';
import type { Asker } from '../servers/history.ts';
import { acceptRequest, requireLiveHost } from '../servers/requests.ts';
import { cannot } from '../servers/rules.ts';
import { type Fault, flavorOf, imageOf, type Server, updateServer } from '../servers/store.ts';
import { beginMove } from './begin.ts';
import { requireHostNamed } from './destinations.ts';
import { endingOf, MOVE_OPERATIONS } from './moving.ts';
import { overtakeResize } from './overtaken.ts';
import { hostOf, isInPlace, lockForMove } from './ownership.ts';
import { findOpenMove, requireOpenMove, updateMigration } from './store.ts';
import { beginUndo } from './undo.ts';

// What users ask for. A move that finds no host is accepted and fails, as in Nova, and leaves the server as it was.

export interface Whither {
  readonly hostName?: string | undefined;
  readonly forced?: boolean;
}

export interface ResizeOrder extends Whither {
  readonly flavorId: string;
  readonly autoDiskConfig?: Flag | undefined;
}

function destinationOf(
  compute: Compute,
  { hostName, forced }: Whither,
  refuse = badRequest,
): Host | undefined {
  if (forced && hostName === undefined) throw badRequest("Can't force to a non-provided destination");
  return hostName === undefined ? undefined : requireHostNamed(compute, hostName, refuse);
}

/** A file system would lose its end. */
function checkNoDiskShrinks(server: Server, after: Flavor): void {
  const before = flavorOf(server);
  if (after.rootDiskGb < before.rootDiskGb) {
    throw badRequest(`Unable to resize disk down, from ${before.rootDiskGb} to ${after.rootDiskGb} GB.`);
  }
  if (after.ephemeralDiskGb < before.ephemeralDiskGb) {
    throw badRequest(`Unable to resize disk down: the ephemeral disk has ${before.ephemeralDiskGb} GB.`);
  }
}

export function resizeServer(compute: Compute, asker: Asker, id: string, order: ResizeOrder): Promise<void> {
  if (order.hostName !== undefined) authorize(asker.caller, policy.server.move);
  return acceptRequest(compute, asker, id, 'resize', async (tx, server) => {
    requireLiveHost(compute, server, 'resize');
    const flavor = await findUsableFlavor(tx, asker.caller, order.flavorId);
    if (!flavor) throw badRequest(`Flavor ${order.flavorId} could not be found.`);
    if (flavor.id === server.flavor_id) throw badRequest('When resizing, instances must change flavor!');
    checkNoDiskShrinks(server, flavor);
    checkBootable(compute, flavor, imageOf(server));

    const move = {
      kind: 'resize',
      flavor: JSON.stringify(flavor),
      destination: destinationOf(compute, order),
    } as const;
    const refusal = await beginMove(compute, tx, asker, server, move);
    if (!refusal && order.autoDiskConfig !== undefined) {
      await updateServer(tx, id, compute.clock.now(), { auto_disk_config: order.autoDiskConfig });
    }
  });
}

export function migrateServer(compute: Compute, asker: Asker, id: string, whither: Whither): Promise<void> {
  return acceptRequest(compute, asker, id, 'migrate', async (tx, server) => {
    const sourceId = requireLiveHost(compute, server, 'migrate');
    const destination = destinationOf(compute, whither);
    if (destination?.id === sourceId) throw badRequest('Cannot migrate to the host where the server exists.');
    await beginMove(compute, tx, asker, server, { kind: 'migration', destination });
  });
}

/** With `insist`, finding no host is a 400 and leaves no record. */
export function liveMigrateServer(
  compute: Compute,
  asker: Asker,
  id: string,
  whither: Whither,
  insist: boolean,
): Promise<void> {
  return acceptRequest(compute, asker, id, 'liveMigrate', async (tx, server) => {
    requireLiveHost(compute, server, 'os-migrateLive');
    const order = {
      kind: 'live-migration',
      destination: destinationOf(compute, whither),
      forced: whither.forced,
    } as const;
    const refusal = await beginMove(compute, tx, asker, server, order);
    if (refusal && insist) throw badRequest(refusal.message);
  });
}

export function evacuateServer(
  compute: Compute,
  asker: Asker,
  id: string,
  whither: Whither,
  adminPassword: string,
): Promise<void> {
  return acceptRequest(compute, asker, id, 'evacuate', async (tx, server) => {
    const destination = destinationOf(compute, whither, notFound);
    if (server.host_id === null) throw conflict(`${cannot('evacuate', server)} because it is on no host.`);
    if (destination?.id === server.host_id) throw badRequest("The target host can't be the same one.");
    const source = hostOf(compute, server.host_id);
    if (compute.fleet.agents.liveness(source) !== 'down') {
      throw badRequest(
        `Compute service of ${source.name} is still in use. It must have been away for a minute, or be forced down.`,
      );
    }
    const open = await findOpenMove(tx, id);
    if (open && !isInPlace(open)) {
      throw conflict(`${cannot('evacuate', server)}, which has disks on its old host. Revert its resize.`);
    }
    const overtaken = open && (await overtakeResize(compute, tx, server, open));

    const order = { kind: 'evacuation', destination, forced: whither.forced, adminPassword } as const;
    const refusal = await beginMove(compute, tx, asker, server, { ...order, overtaken });
    if (!refusal) return;
    // The resize must stay open, as its host may come back.
    if (open) throw conflict(`${cannot('evacuate', server)}. ${refusal.message}`);
    const fault: Fault = { ...refusal, at: compute.clock.now(), liftedTo: restingState(server) };
    await updateServer(tx, id, fault.at, { vm_state: 'error', fault: JSON.stringify(fault) });
  });
}

/** One copy is about to be destroyed, so the other must be there. Gives why it is not. */
function whyNoCopy({ fleet }: Compute, host: Host, id: string): string | undefined {
  if (fleet.agents.liveness(host) === 'down') return 'is down';
  return fleet.agents.powerOf(host.id, id) === 'absent' ? 'no longer has it' : undefined;
}

/** A source that is down does not stand in the way: its copy is left to a teardown. */
export function confirmMove(compute: Compute, asker: Asker, id: string): Promise<void> {
  return acceptRequest(compute, asker, id, 'confirmResize', async (tx, server) => {
    const move = await requireOpenMove(tx, id);
    const refuse = (reason: string): Error => conflict(`${cannot('confirmResize', server)} while ${reason}.`);
    // With the old host written off, a confirm has nothing left to lose.
    const hasWayBack = isInPlace(move) || !hostOf(compute, move.source_id).forcedDown;
    if (move.status === 'reverting' && hasWayBack)
      throw refuse('its revert is half done; ask for that again');
    const missing = whyNoCopy(compute, hostOf(compute, server.host_id), id);
    if (missing) throw refuse(`its host ${missing}`);

    await updateMigration(tx, move.id, compute.clock.now(), { status: 'confirming' });
    const moving = endingOf(compute, move);
    await beginTask(compute, tx, server, MOVE_OPERATIONS.confirm.kind, moving, {
      task_state: 'resize_confirming',
    });
  });
}

export function revertMove(compute: Compute, asker: Asker, id: string): Promise<void> {
  return acceptRequest(compute, asker, id, 'revertResize', async (tx, server) => {
    const move = await requireOpenMove(tx, id);
    const [source, destination] = [hostOf(compute, move.source_id), hostOf(compute, server.host_id)];
    const refuse = (reason: string): Error => conflict(`${cannot('revertResize', server)} while ${reason}.`);
    const hasWayOn = isInPlace(move) || !destination.forcedDown;
    if (move.status === 'confirming' && hasWayOn)
      throw refuse('its confirm is half done; ask for that again');
    const missing = whyNoCopy(compute, source, id);
    if (missing) throw refuse(`its old host ${missing}`);
    if (!destination.forcedDown) requireLiveHost(compute, server, 'revertResize');
    const cannotBind = await lockForMove(compute, tx, server);
    const obstacle = isInPlace(move) ? undefined : cannotBind(source);
    if (obstacle !== undefined) throw refuse(`its old host cannot carry its ports: ${obstacle}`);

    await updateMigration(tx, move.id, compute.clock.now(), { status: 'reverting' });
    await beginUndo(compute, tx, server, move);
  });
}
