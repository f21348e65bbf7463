import { randomUUID } from 'node:crypto';
import { batchesOf, type Platform, StartupError, type Transaction } from '../../platform/index.ts';
import type { Nodes } from '../nodes/nodes.ts';
import { sql } from '../schema.ts';
import { type MachineState, NEW_MACHINE, SIMULATED_PROPERTIES, SimulatedMachine } from './machine.ts';

const NODES_PER_TRANSACTION = 500;

/** Where the machines' state outlasts the process, by node id. */
export interface MachineShelf {
  readonly entries: ReadonlyMap<string, MachineState>;
  set(id: string, state: MachineState | null): void;
}

/** A locally administered address, which no real NIC has. */
function macOf(number: number): string {
  const digits = `02be7a${number.toString(16).padStart(6, '0')}`;
  return digits.replace(/(..)(?=.)/g, '$1:');
}

/** The machines behind the nodes whose driver is `simulated`. */
export class SimulatedRack {
  readonly #platform: Platform;
  readonly #nodes: Nodes;
  readonly #machines = new Map<string, SimulatedMachine>();
  #openShelf: (() => MachineShelf) | undefined;
  #delayMs = 0;

  constructor(platform: Platform, nodes: Nodes) {
    this.#platform = platform;
    this.#nodes = nodes;
    nodes.removing.register(async (tx, { id, driver }) => {
      if (driver === 'simulated') tx.afterCommit(() => this.#scrap(id));
    });
  }

  /** Adds those of `n1` to `n<count>` that are missing. */
  async start(count: number, delayMs: number, openShelf: () => MachineShelf): Promise<void> {
    const { db } = this.#platform;
    this.#delayMs = delayMs;
    this.#openShelf = openShelf;
    if (count === 0) return;
    const known = await db.read((reader) =>
      sql(reader).selectFrom('nodes').select(['name', 'driver']).execute(),
    );
    const drivers = new Map(known.map(({ name, driver }) => [name, driver]));
    const ports = await db.read((reader) => sql(reader).selectFrom('node_ports').select('address').execute());
    const addresses = new Set(ports.map(({ address }) => address));

    const numbers = Array.from({ length: count }, (_, index) => index + 1);
    const taken = numbers.find((number) => (drivers.get(`n${number}`) ?? 'simulated') !== 'simulated');
    if (taken)
      throw new StartupError(`Cannot add the simulated nodes. The name n${taken} belongs to another node.`);
    // A node that was renamed still has its MAC.
    const missing = numbers.filter((number) => !drivers.has(`n${number}`) && !addresses.has(macOf(number)));
    for (const batch of batchesOf(missing, NODES_PER_TRANSACTION)) {
      await db.write(async (tx) => {
        for (const number of batch) await this.#enrol(tx, number);
      });
    }
  }

  async hasNodes(): Promise<boolean> {
    const node = await this.#platform.db.read((reader) =>
      sql(reader)
        .selectFrom('nodes')
        .select('id')
        .where('driver', '=', 'simulated')
        .limit(1)
        .executeTakeFirst(),
    );
    return node !== undefined;
  }

  machineOf(id: string): SimulatedMachine {
    const known = this.#machines.get(id);
    if (known) return known;
    const shelf = this.#openShelf?.();
    const state = shelf?.entries.get(id) ?? NEW_MACHINE;
    const machine = new SimulatedMachine(this.#platform.clock, this.#delayMs, state, (next) =>
      shelf?.set(id, next),
    );
    this.#machines.set(id, machine);
    return machine;
  }

  async #enrol(tx: Transaction, number: number): Promise<void> {
    const node = await this.#nodes.insert(tx, {
      name: `n${number}`,
      driver: 'simulated',
      resource_class: 'baremetal',
      properties: SIMULATED_PROPERTIES,
      provision_state: 'available',
      power_state: NEW_MACHINE.power,
    });
    const port = {
      id: randomUUID(),
      node_id: node.id,
      address: macOf(number),
      pxe_enabled: 1,
      local_link_connection: '{}',
      extra: '{}',
      created_at: node.created_at,
    } as const;
    await sql(tx).insertInto('node_ports').values(port).execute();
  }

  #scrap(id: string): void {
    this.#machines.delete(id);
    this.#openShelf?.().set(id, null);
  }
}
