import { randomUUID } from 'node:crypto';
import { findNode, labelOf, type Node } from '../../baremetal/index.ts';
import { ensureAggregate } from '../../compute/index.ts';
import type { Host } from '../../fleet/index.ts';
import type { Hold } from '../../placement/index.ts';
import { conflict, invalidField, notFound, type Reader, type Transaction } from '../../platform/index.ts';
import { type Reservations, takeCalendar } from '../context.ts';
import { findLeaseOf } from '../leases/store.ts';
import { Plan } from '../planning/plan.ts';
import { groundOf } from '../planning/site.ts';
import { sql } from '../schema.ts';
import {
  BUILT_IN_PROPERTIES,
  type Facts,
  factsOfHost,
  factsOfNode,
  type Machine,
  type MachineRow,
  ownPropertiesOf,
  RECORD_FIELDS,
} from './machine.ts';

// The caller of each of these has taken the calendar, except where one says otherwise.

export const FREEPOOL = 'freepool';

const PROPERTY_NAME = /^[\w.:-]{1,64}$/;
const MOST_PROPERTIES = 200;

/** Null removes a property. */
export type PropertyChange = Readonly<Record<string, string | number | boolean | null>>;

function changed(properties: Readonly<Record<string, string>>, change: PropertyChange): string {
  const merged = new Map(Object.entries(properties));
  for (const [name, value] of Object.entries(change)) {
    if (!PROPERTY_NAME.test(name)) {
      throw invalidField(name, 'The name of a property is 1 to 64 letters, digits and any of _ . : -');
    }
    if ([...BUILT_IN_PROPERTIES, ...RECORD_FIELDS].includes(name)) {
      throw invalidField(name, 'It comes from the machine itself, and cannot be set.');
    }
    if (value === null) merged.delete(name);
    else merged.set(name, String(value));
  }
  if (merged.size > MOST_PROPERTIES)
    throw invalidField('body', `A host has at most ${MOST_PROPERTIES} properties.`);
  return JSON.stringify(Object.fromEntries(merged));
}

async function enrol(
  rs: Reservations,
  tx: Transaction,
  fields: Pick<MachineRow, 'id' | 'kind' | 'slots_id'>,
  facts: Facts,
  properties: PropertyChange,
): Promise<Machine> {
  const noun = fields.kind === 'node' ? 'Node' : 'Host';
  await rs.placement.providers.setReservable(tx, fields.id, true, `${noun} ${facts.name}`);
  const row = await sql(tx)
    .insertInto('reservable_machines')
    .values({ ...fields, properties: changed({}, properties), created_at: rs.clock.now() })
    .returningAll()
    .executeTakeFirstOrThrow();
  await ensureAggregate(rs.compute, tx, FREEPOOL);
  return rs.pool.stage(tx, row, facts);
}

function refuseIfEnrolled({ pool }: Reservations, id: string): void {
  const known = pool.byId(id);
  if (known) throw conflict(`${known.name} is reservable already, as host ${known.row.number}.`);
}

/** The caller has the node's lock too. */
export async function enrolNode(
  rs: Reservations,
  tx: Transaction,
  node: Node,
  properties: PropertyChange,
): Promise<Machine> {
  refuseIfEnrolled(rs, node.id);
  if (node.resource_class === null)
    throw conflict(`Node ${labelOf(node)} needs a resource class to be reservable.`);
  if ((node.owner ?? node.lessee) !== null) {
    throw conflict(
      `Node ${labelOf(node)} has an owner or a lessee, who could use it during others' leases. Remove that first.`,
    );
  }
  return enrol(rs, tx, { id: node.id, kind: 'node', slots_id: null }, factsOfNode(node), properties);
}

async function enrolHost(
  rs: Reservations,
  tx: Transaction,
  host: Host,
  properties: PropertyChange,
): Promise<Machine> {
  refuseIfEnrolled(rs, host.providerId);
  await tx.lock('host', host.name);
  const slots = { id: randomUUID(), name: `blazar_${host.name}`, parentId: host.providerId };
  await rs.placement.providers.create(tx, 'berth', slots);
  const facts = factsOfHost(host, rs.fleet.agents.liveness(host));
  return enrol(rs, tx, { id: host.providerId, kind: 'host', slots_id: slots.id }, facts, properties);
}

/** A VM host or a node, by its name or by its id as a hypervisor. */
export async function enrolByName(
  rs: Reservations,
  tx: Transaction,
  name: string,
  properties: PropertyChange,
): Promise<Machine> {
  const { directory } = rs.fleet;
  const host = directory.byName(name) ?? directory.byProvider(name);
  const seen = await findNode(tx, name);
  if (host && seen)
    throw conflict(`Both a host and a node are named ${name}. Give the id of its hypervisor.`);
  if (host) return enrolHost(rs, tx, host, properties);
  const node = seen && (await rs.baremetal.nodes.lock(tx, seen.id));
  if (!node) throw notFound(`Host '${name}' not found! No VM host and no bare-metal node has that name.`);
  return enrolNode(rs, tx, node, properties);
}

async function leaseIdOf(reader: Reader, { holderId }: Hold): Promise<string | undefined> {
  return (await findLeaseOf(reader, holderId))?.id;
}

/** A lease that has not started and wanted what the machine no longer has is moved, or the change is refused. */
export async function setProperties(
  rs: Reservations,
  tx: Transaction,
  before: Machine,
  change: PropertyChange,
): Promise<Machine> {
  const { holds } = rs.placement;
  const earlier = new Plan(groundOf(rs));
  const sound = holds.timelineOf(before.id).holds.filter((hold) => earlier.isSound(hold));
  const fields = { properties: changed(ownPropertiesOf(before.row), change), updated_at: rs.clock.now() };
  await sql(tx).updateTable('reservable_machines').set(fields).where('id', '=', before.id).execute();
  const machine = rs.pool.stage(tx, { ...before.row, ...fields }, rs.pool.factsOf(before.id) as Facts);

  const plan = new Plan(groundOf(rs));
  for (const hold of sound) {
    if (!plan.has(hold) || plan.isSound(hold) || plan.relocate(hold)) continue;
    throw conflict(
      `Lease ${await leaseIdOf(tx, hold)} needs ${machine.name} as it is, and no other machine can take its place.`,
    );
  }
  await holds.replace(tx, ...plan.changes());
  return machine;
}

async function refuseIfLeased(
  { placement }: Reservations,
  reader: Reader,
  id: string,
  name: string,
): Promise<void> {
  const hold = placement.holds.timelineOf(id).holds.find(({ kind }) => kind === 'lease');
  if (!hold) return;
  const remedy =
    hold.terms === null
      ? ''
      : ' Unstarted leases move off a host that is disabled, or a node in maintenance.';
  throw conflict(`The host is reserved: lease ${await leaseIdOf(reader, hold)} holds ${name}.${remedy}`);
}

/** For a machine that is being deleted. It takes the calendar itself, if the machine is reservable. */
export async function forget(rs: Reservations, tx: Transaction, id: string): Promise<void> {
  if (!rs.pool.byId(id)) return;
  await takeCalendar(rs, tx);
  const machine = rs.pool.byId(id);
  if (!machine) return;
  const { holds, providers } = rs.placement;
  await refuseIfLeased(rs, tx, id, machine.name);
  await holds.replace(tx, holds.timelineOf(id).holds, []);
  await sql(tx).deleteFrom('reservable_machines').where('id', '=', id).execute();
  if (machine.row.slots_id !== null) await providers.delete(tx, 'berth', machine.row.slots_id);
  rs.pool.stageRemoval(tx, id);
}

/** Makes a machine one that is used on demand again. */
export async function withdraw(rs: Reservations, tx: Transaction, { id, name }: Machine): Promise<void> {
  await refuseIfLeased(rs, tx, id, name);
  await rs.placement.providers.setReservable(tx, id, false, name);
  await forget(rs, tx, id);
}
