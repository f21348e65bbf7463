import { randomUUID } from 'node:crypto';
import type { Host } from '../../fleet/index.ts';
import { policy } from '../../identity/index.ts';
import { lockLayout } from '../../placement/index.ts';
import {
  type ApiError,
  authorize,
  badRequest,
  type Caller,
  conflict,
  notFound,
  type Reader,
  type Transaction,
} from '../../platform/index.ts';
import type { Compute } from '../context.ts';
import { pinnedZonesOn } from '../scheduling/occupancy.ts';
import * as store from './store.ts';
import { DEFAULT_ZONE, ZONE_KEY, zonesNamedBy } from './zones.ts';

export interface AggregateChange {
  readonly name?: string | undefined;
  /** Null removes a key. */
  readonly metadata: Readonly<Record<string, string | null>>;
}

async function requireAggregate(reader: Reader, number: number): Promise<store.Aggregate> {
  const [aggregate] = await store.findAggregates(reader, number);
  if (!aggregate) throw notFound(`Aggregate ${number} could not be found.`);
  return aggregate;
}

async function checkNameFree(reader: Reader, name: string): Promise<void> {
  if (await store.isNameTaken(reader, name)) throw conflict(`Aggregate ${name} already exists.`);
}

function merged(metadata: store.Metadata, change: AggregateChange['metadata']): store.Metadata {
  const entries = Object.entries({ ...metadata, ...change });
  return Object.fromEntries(entries.filter((entry): entry is [string, string] => entry[1] !== null));
}

/** Host aggregates, and the zones that they make. Changes are few, and are made one at a time. */
export class Aggregates {
  readonly #compute: Compute;

  constructor(compute: Compute) {
    this.#compute = compute;
  }

  list(caller: Caller): Promise<store.Aggregate[]> {
    authorize(caller, policy.aggregate.read);
    return this.#compute.db.read((reader) => store.findAggregates(reader));
  }

  get(caller: Caller, number: number): Promise<store.Aggregate> {
    authorize(caller, policy.aggregate.read);
    return this.#compute.db.read((reader) => requireAggregate(reader, number));
  }

  create(caller: Caller, name: string, zone: string | null): Promise<store.Aggregate> {
    return this.#write(caller, async (tx) => {
      await checkNameFree(tx, name);
      const metadata = merged({}, { [ZONE_KEY]: zone });
      const createdAt = this.#compute.clock.now();
      return store.insertAggregate(tx, { uuid: randomUUID(), name, metadata, createdAt });
    });
  }

  update(caller: Caller, number: number, change: AggregateChange): Promise<store.Aggregate> {
    const refuse = (reason: string): ApiError => {
      return badRequest(`Cannot update aggregate ${number}. Reason: ${reason}.`);
    };
    return this.#write(caller, async (tx) => {
      const before = await this.#requireOwn(tx, number);
      const { name = before.name } = change;
      if (name !== before.name) await checkNameFree(tx, name);
      const metadata = merged(before.metadata, change.metadata);
      const after = { ...before, name, metadata, updatedAt: this.#compute.clock.now() };
      await store.saveAggregate(tx, after);

      const hosts = before.hostIds.flatMap((id) => this.#compute.fleet.directory.byId(id) ?? []);
      await this.#lockHosts(tx, hosts);
      await this.#rezone(tx, hosts, refuse, async (host) => {
        const hasServers = (await pinnedZonesOn(tx, host.id)).length > 0;
        return hasServers ? 'One or more hosts contain instances in this zone' : undefined;
      });
      return after;
    });
  }

  delete(caller: Caller, number: number): Promise<void> {
    return this.#write(caller, async (tx) => {
      if ((await this.#requireOwn(tx, number)).hostIds.length > 0) {
        throw badRequest(`Cannot remove aggregate ${number}. Reason: Host aggregate is not empty.`);
      }
      await store.deleteAggregate(tx, number);
    });
  }

  addHost(caller: Caller, number: number, hostName: string): Promise<store.Aggregate> {
    return this.#write(caller, async (tx) => {
      const aggregate = await this.#requireOwn(tx, number);
      const host = await this.#mirror(tx, hostName, (ids) => ids.add(aggregate.uuid));
      if (aggregate.hostIds.includes(host.id)) {
        throw conflict(`Aggregate ${number} already has host ${hostName}.`);
      }
      await store.insertMember(tx, number, host.id);
      await this.#rezoneMember(tx, host, `Cannot add host to aggregate ${number}`);
      return requireAggregate(tx, number);
    });
  }

  removeHost(caller: Caller, number: number, hostName: string): Promise<store.Aggregate> {
    return this.#write(caller, async (tx) => {
      const aggregate = await requireAggregate(tx, number);
      const host = await this.#mirror(tx, hostName, (ids) => ids.delete(aggregate.uuid));
      if (!aggregate.hostIds.includes(host.id))
        throw notFound(`Aggregate ${number} has no host ${hostName}.`);
      await store.deleteMember(tx, host.id, number);
      await this.#rezoneMember(tx, host, `Cannot remove host from aggregate ${number}`);
      return requireAggregate(tx, number);
    });
  }

  /** For a host that is being deleted, whose provider is locked. */
  async forgetHost(tx: Transaction, host: Host): Promise<void> {
    await store.deleteMember(tx, host.id);
    this.#compute.zones.stage(tx, host.id, []);
  }

  /** An aggregate that is the operator's to change. */
  async #requireOwn(reader: Reader, number: number): Promise<store.Aggregate> {
    const aggregate = await requireAggregate(reader, number);
    if (this.#compute.bookings.keptHosts(aggregate.name) === undefined) return aggregate;
    throw conflict(
      `Aggregate ${number} belongs to the reservation service, and follows its hosts and leases.`,
    );
  }

  #write<Result>(caller: Caller, body: (tx: Transaction) => Promise<Result>): Promise<Result> {
    authorize(caller, policy.aggregate.write);
    return this.#compute.db.write(async (tx) => {
      await tx.lock('aggregate', 'all');
      return body(tx);
    });
  }

  /** No server can be placed on the hosts meanwhile, and none of them can be deleted. */
  async #lockHosts(tx: Transaction, hosts: readonly Host[]): Promise<void> {
    const providerIds = hosts.map((host) => host.providerId);
    await lockLayout(tx, 'shared');
    await tx.lock('provider', providerIds);
  }

  /** Locks the host, and changes its provider's aggregates. Those set through the Placement API stay. */
  async #mirror(tx: Transaction, hostName: string, edit: (ids: Set<string>) => unknown): Promise<Host> {
    const { fleet, placement } = this.#compute;
    const missing = notFound(`Compute host ${hostName} could not be found.`);
    const host = fleet.directory.byName(hostName);
    if (!host) throw missing;
    await this.#lockHosts(tx, [host]);
    const provider = (await placement.providers.find(tx, [host.providerId])).get(host.providerId);
    if (!provider) throw missing;

    const ids = new Set(provider.aggregates);
    edit(ids);
    await placement.providers.setAggregates(tx, provider.id, [...ids], provider.generation);
    return host;
  }

  /** A server that asked for no zone goes with its host. One that asked for a zone keeps its host there. */
  #rezoneMember(tx: Transaction, host: Host, lead: string): Promise<void> {
    const refuse = (reason: string): ApiError => conflict(`${lead}. Reason: ${reason}.`);
    return this.#rezone(tx, [host], refuse, async (_, zone) => {
      const pins = await pinnedZonesOn(tx, host.id);
      const count = pins.filter((pin) => pin !== null && pin !== zone).length;
      if (count === 0) return undefined;
      const change = `from '${this.#compute.zones.of(host.id)}' to '${zone}'`;
      const remedy = 'Move them to other hosts first';
      return `The availability zone of the host would change ${change}, but it has ${count} instance(s) that must stay in their zone. ${remedy}`;
    });
  }

  /** Checks what the locked hosts' aggregates now say, and shows it to the scheduler. */
  async #rezone(
    tx: Transaction,
    hosts: readonly Host[],
    refuse: (reason: string) => ApiError,
    objectionToMove: (host: Host, zone: string) => Promise<string | undefined>,
  ): Promise<void> {
    const { zones } = this.#compute;
    const byHost = await store.metadataByHost(tx);
    for (const host of hosts) {
      const named = zonesNamedBy(byHost.get(host.id) ?? []);
      const current = zones.of(host.id);
      if (named.length > 1) throw refuse(`One or more hosts already in availability zone(s) ['${current}']`);
      const [zone = DEFAULT_ZONE] = named;
      const objection = zone === current ? undefined : await objectionToMove(host, zone);
      if (objection !== undefined) throw refuse(objection);
    }
    for (const host of hosts) zones.stage(tx, host.id, byHost.get(host.id) ?? []);
  }
}
