import { nodesById } from '../../baremetal/index.ts';
import { type Host, RECONNECT_GRACE_MS } from '../../fleet/index.ts';
import { conflict } from '../../platform/index.ts';
import { type Reservations, takeCalendar } from '../context.ts';
import { sql } from '../schema.ts';
import { enrolNode, forget } from './enrolment.ts';
import { factsOfHost, factsOfNode } from './machine.ts';

export async function loadPool({ db, fleet, pool }: Reservations): Promise<void> {
  await db.read(async (reader) => {
    const rows = await sql(reader).selectFrom('reservable_machines').selectAll().execute();
    const nodeIds = rows.filter(({ kind }) => kind === 'node').map(({ id }) => id);
    const nodes = await nodesById(reader, nodeIds);
    for (const row of rows) {
      const [node, host] = [nodes.get(row.id), fleet.directory.byProvider(row.id)];
      if (node) pool.put(row, factsOfNode(node));
      else if (host) pool.put(row, factsOfHost(host, fleet.agents.liveness(host)));
    }
  });
}

/** Keeps the pool in step with the nodes, and with the coming and going of hosts and nodes. */
export function followMachines(rs: Reservations): void {
  const { baremetal, fleet, placement, pool } = rs;
  baremetal.nodes.changed.register(async (tx, { after }) => {
    if (pool.byId(after.id)) tx.afterCommit(() => pool.learn(after.id, factsOfNode(after)));
  });
  baremetal.nodes.offered.register(async (tx, node) => {
    await takeCalendar(rs, tx);
    await enrolNode(rs, tx, node, {});
  });
  baremetal.nodes.removing.register((tx, node) => forget(rs, tx, node.id));
  fleet.hosts.deleting.register((tx, host) => forget(rs, tx, host.providerId));
  placement.providers.apiWriting.register(async (_tx, id) => {
    const rootId = placement.holds.treeOf(id)?.root.id ?? '';
    if (pool.byId(rootId)?.row.slots_id !== id) return;
    throw conflict(`Resource provider ${id} belongs to the reservation service, and follows its leases.`);
  });
}

/** A host that has gone quiet counts as down once its time to come back is over. Gives a function that ends this. */
export function watchHosts({ clock, fleet, pool }: Reservations): () => void {
  const { agents, directory } = fleet;
  const timers = new Map<string, () => void>();
  const look = ({ providerId: id }: Host): void => {
    timers.get(id)?.();
    timers.delete(id);
    const host = directory.byProvider(id);
    if (!host || !pool.byId(id)) return;
    const liveness = agents.liveness(host);
    pool.learn(id, factsOfHost(host, liveness));
    if (liveness !== 'away') return;
    const lookAgain = (): void => look(host);
    timers.set(id, clock.after(RECONNECT_GRACE_MS + 1, lookAgain));
  };
  const lookAtId = (id: string): void => {
    const host = directory.byProvider(id);
    if (host && !timers.has(id)) look(host);
  };

  const events = ['connected', 'disconnected', 'changed'] as const;
  for (const event of events) agents.events.on(event, look);
  pool.events.on('changed', lookAtId);
  for (const { id } of pool.all()) lookAtId(id);
  return () => {
    for (const event of events) agents.events.off(event, look);
    pool.events.off('changed', lookAtId);
    for (const cancel of timers.values()) cancel();
  };
}
