import type { Tenure } from '../../placement/index.ts';
import { ApiError, MINUTE_MS, type Reader, runForKeys, type Transaction } from '../../platform/index.ts';
import type { Compute } from '../context.ts';
import { beginSnapshot } from '../lifecycle/snapshot.ts';
import { beginRemoval } from '../servers/actions.ts';
import { berthItself, listActions } from '../servers/history.ts';
import { openRequest } from '../servers/requests.ts';
import { isAtRest } from '../servers/rules.ts';
import { statusOf } from '../servers/states.ts';
import { type Fault, lockServer, type Server } from '../servers/store.ts';

/** How long after a host has failed to delete a server it is asked again. */
export const REMOVAL_RETRY_MS = MINUTE_MS;

/** A server on reservable machines, as their keeper needs to know it. */
export interface Tenant {
  readonly id: string;
  readonly name: string;
  readonly tenure: Tenure;
  /** Of its host or node. */
  readonly rootId: string | undefined;
  readonly status: string;
  readonly task: Server['task_state'];
  /** As its owner may see it. */
  readonly fault: string | undefined;
  /** Whether it was ever built. */
  readonly hasRun: boolean;
}

const SELECT_TENANTS = `select number, id, name, tenure, host_id, node_id, vm_state, task_state, fault, launched_at
  from servers where deleted_at is null and tenure is not null and tenure in`;

export async function countTenants(reader: Reader, tenure: Tenure): Promise<number> {
  const statement =
    'select count(*) as "count" from servers where deleted_at is null and tenure is not null and tenure = ?';
  return (await reader.run<{ count: number }>(statement, [tenure]))[0]?.count ?? 0;
}

/** Oldest first. */
export async function tenantsOf(
  compute: Compute,
  reader: Reader,
  tenures: readonly Tenure[],
): Promise<Tenant[]> {
  const servers = await runForKeys<Server>(reader, SELECT_TENANTS, tenures);
  servers.sort((a, b) => a.number - b.number);
  return servers.map((server) => {
    const fault: Fault | null = JSON.parse(server.fault ?? 'null');
    return {
      id: server.id,
      name: server.name,
      tenure: server.tenure as Tenure,
      rootId: server.node_id ?? compute.fleet.directory.byId(server.host_id ?? '')?.providerId,
      status: statusOf(server.vm_state, server.task_state),
      task: server.task_state,
      fault: fault?.message,
      hasRun: server.launched_at !== null,
    };
  });
}

async function hasJustResisted({ clock }: Compute, reader: Reader, server: Server): Promise<boolean> {
  if (server.vm_state !== 'error') return false;
  const newest = { limit: 1, marker: undefined, changedSince: undefined, changedBefore: undefined };
  const [last] = (await listActions(reader, server.id, newest)).items;
  return last?.action === 'delete' && (last.finished_at ?? 0) + REMOVAL_RETRY_MS > clock.now();
}

/** Deletes a server, locked or not, as Berth itself. `cause` stands in its history in place of a user. */
export async function removeTenant(
  compute: Compute,
  tx: Transaction,
  id: string,
  cause: string,
): Promise<void> {
  const server = await lockServer(tx, id);
  if (!server || server.deleted_at !== null || server.task_state === 'deleting') return;
  if (await hasJustResisted(compute, tx, server)) return;
  await openRequest(compute, tx, berthItself(cause), server, 'delete');
  await beginRemoval(compute, tx, server);
}

/** Begins an image of a virtual machine. False if it cannot have one now. */
export async function snapshotTenant(
  compute: Compute,
  tx: Transaction,
  id: string,
  name: string,
): Promise<boolean> {
  const server = await lockServer(tx, id);
  const host = compute.fleet.directory.byId(server?.host_id ?? '');
  if (!server || !host || !isAtRest(server) || compute.fleet.agents.liveness(host) === 'down') return false;
  try {
    await beginSnapshot(compute, tx, server, { name, properties: {} });
  } catch (error) {
    // Such as too many properties. It refuses before it writes, and no tenant's image may keep a lease from ending.
    if (error instanceof ApiError && error.status < 500) return false;
    throw error;
  }
  await openRequest(compute, tx, berthItself('reservation'), server, 'createImage');
  return true;
}
