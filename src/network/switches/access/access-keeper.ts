import type { Transaction } from '../../../platform/index.ts';
import type { NetworkContext } from '../../context.ts';
import { type AccessChange, type AccessDriver, SwitchRefusal } from '../drivers/driver.ts';
import type { Errand } from '../errands.ts';
import type { SwitchPlan } from '../plan.ts';
import { placeOf, planObstacle } from './index.ts';
import * as store from './store.ts';

/** Puts the ports that nodes have on one switch on the VLANs that are stored for them. */
export class AccessKeeper implements Errand {
  readonly #net: NetworkContext;
  readonly #plan: SwitchPlan;
  readonly #name: string;
  readonly #driver: AccessDriver;
  /** Each port is read once after a start, as the switch may have been changed or replaced. */
  readonly #seen = new Set<string>();

  constructor(net: NetworkContext, plan: SwitchPlan, name: string, driver: AccessDriver) {
    this.#net = net;
    this.#plan = plan;
    this.#name = name;
    this.#driver = driver;
  }

  /** Released ports go first, as a node's new port may be its old one in another spelling. */
  async dueBatches(): Promise<string[][]> {
    const rows = await this.#net.db.read((reader) => store.rowsOfSwitch(reader, this.#name));
    const due = rows
      .filter((row) => !row.confirmed || !this.#seen.has(row.port))
      .filter((row) => planObstacle(this.#plan, placeOf(row)) === undefined);
    return [1, 0].map((released) => due.filter((row) => row.released === released).map((row) => row.port));
  }

  async push(ports: readonly string[], signal: AbortSignal): Promise<void> {
    const changes = await this.#survey(ports, signal);
    if (changes.length === 0) return;
    await this.#net.replica?.confirmLead();
    await this.#driver.change(changes, signal);
    this.#net.log.info({ switch: this.#name, changes }, "Sent changes of nodes' ports to a switch");

    const changed = changes.map((change) => change.port);
    for (const { port, vlan } of await this.#survey(changed, signal)) {
      if (!changes.some((change) => change.port === port && change.vlan === vlan)) continue;
      throw new SwitchRefusal(`${port} is unchanged after the commands to move it`);
    }
  }

  async recordError(ports: readonly string[], error: string): Promise<void> {
    await this.#revise(ports, (tx, port) => store.recordError(tx, { switchName: this.#name, port }, error));
  }

  /** Reads the ports, writes down which are confirmed, and returns what is still to do. */
  async #survey(ports: readonly string[], signal: AbortSignal): Promise<AccessChange[]> {
    const shown = await this.#driver.read(ports, signal);
    const rows = await this.#revise(ports, (tx, port) => {
      const vlan = shown.get(port);
      if (vlan === undefined) throw new SwitchRefusal(`the switch has no port ${port}`);
      return store.recordShown(tx, { switchName: this.#name, port, vlan });
    });
    for (const port of ports) this.#seen.add(port);
    return rows.filter((row) => !row.confirmed).map(({ port, vlan }) => ({ port, vlan }));
  }

  /** Tells whoever waits for the ports' nodes, and returns the rows that are left. */
  #revise(
    ports: readonly string[],
    write: (tx: Transaction, port: string) => Promise<void>,
  ): Promise<store.AccessRow[]> {
    return this.#net.db.write(async (tx) => {
      const rows = async (): Promise<store.AccessRow[]> => {
        return (await store.rowsOfSwitch(tx, this.#name)).filter((row) => ports.includes(row.port));
      };
      const before = await rows();
      for (const port of ports) await write(tx, port);
      const after = await rows();
      const nodeIds = [...before, ...after].map((row) => row.node_id);
      await this.#net.hooks.accessChanged.run(tx, nodeIds);
      return after;
    });
  }
}
