import type { Reader } from '../../platform/index.ts';
import type { NetworkContext } from '../context.ts';
import { type Allowed, type PortChange, type SwitchDriver, SwitchRefusal } from './drivers/driver.ts';
import { type Errand, oneLine } from './errands.ts';
import type { SwitchPlan } from './plan.ts';
import { type Revision, revise } from './records.ts';
import type { VlanState } from './schema.ts';
import { isConfirmed, isSettled, nextStates, type Trunk, trunksOf } from './trunk.ts';

function portsOf(items: readonly { port: string }[]): string[] {
  return items.map((item) => item.port);
}

function changeOf({ port, vlans, wanted }: Trunk, from: Allowed): PortChange | undefined {
  if (from === 'all') return undefined;
  const those = (state: VlanState): number[] => {
    return [...vlans.keys()].filter((vlan) => vlans.get(vlan) === state).sort((a, b) => a - b);
  };
  const [add, remove] = [those('adding'), those('removing').filter((vlan) => !wanted.has(vlan))];
  return add.length + remove.length > 0 ? { port, from, add, remove } : undefined;
}

/** Something that was pushed and is still to do. */
function firstIgnored(pushed: readonly PortChange[], left: readonly PortChange[]): string | undefined {
  for (const { port, add, remove } of left) {
    const earlier = pushed.find((change) => change.port === port);
    const missing = add.find((vlan) => earlier?.add.includes(vlan));
    if (missing) return `VLAN ${missing} is not on ${port} after the commands to add it`;
    const remaining = remove.find((vlan) => earlier?.remove.includes(vlan));
    if (remaining) return `VLAN ${remaining} is still on ${port} after the commands to remove it`;
  }
  return undefined;
}

/** Brings one switch's trunks in step with the bindings as they are now. */
export class SwitchKeeper implements Errand {
  readonly #net: NetworkContext;
  readonly #plan: SwitchPlan;
  readonly #name: string;
  readonly #driver: SwitchDriver;
  /** Each port is read once after a start, as the switch may have been changed or replaced. */
  readonly #seen = new Set<string>();

  constructor(net: NetworkContext, plan: SwitchPlan, name: string, driver: SwitchDriver) {
    this.#net = net;
    this.#plan = plan;
    this.#name = name;
    this.#driver = driver;
  }

  /** Vacated ports go first, as a host's new port may be its old one in another spelling. */
  async dueBatches(): Promise<string[][]> {
    const trunks = await this.#net.db.read((reader) => trunksOf(reader, this.#plan, this.#name));
    const due = trunks.filter((trunk) => !this.#seen.has(trunk.port) || !isSettled(trunk));
    return ['vacated', 'planned'].map((standing) =>
      portsOf(due.filter((trunk) => trunk.standing === standing)),
    );
  }

  async #trunks(reader: Reader, ports: readonly string[]): Promise<Trunk[]> {
    return (await trunksOf(reader, this.#plan, this.#name)).filter((trunk) => ports.includes(trunk.port));
  }

  async push(ports: readonly string[], signal: AbortSignal): Promise<void> {
    const changes = await this.#survey(ports, signal);
    if (changes.length === 0) return;
    await this.#net.replica?.confirmLead();
    // What the switch took of a batch that it refused in part is confirmed all the same.
    const refusal = await this.#driver.change(changes, signal).catch((error: unknown) => {
      if (error instanceof SwitchRefusal) return error;
      throw error;
    });
    const outcome = { switch: this.#name, changes: changes.map(({ from, ...change }) => change) };
    if (refusal) this.#net.log.warn({ ...outcome, reason: oneLine(refusal) }, 'A switch refused a command');
    else this.#net.log.info(outcome, 'Sent changes to a switch');

    const ignored = firstIgnored(changes, await this.#survey(portsOf(changes), signal));
    if (ignored) throw refusal ?? new SwitchRefusal(ignored);
  }

  /** Reads the ports, writes down what is confirmed and what Berth is about to do, and returns the latter. */
  async #survey(ports: readonly string[], signal: AbortSignal): Promise<PortChange[]> {
    const shown = await this.#driver.read(ports, signal);
    const allowedOn = (port: string): Allowed => {
      const allowed = shown.get(port);
      if (allowed === undefined) throw new SwitchRefusal(`the switch has no port ${port}`);
      return allowed;
    };
    const changes = await this.#net.db.write(async (tx) => {
      const revisions = (await this.#trunks(tx, ports)).map((trunk): Revision => {
        const vlans = nextStates(trunk, allowedOn(trunk.port));
        return { trunk, vlans, error: [...vlans.values()].every(isConfirmed) ? null : trunk.error };
      });
      await revise(this.#net, tx, revisions);
      // Read again under the networks' locks: a port bound meanwhile was told that its VLAN is there.
      return (await this.#trunks(tx, ports)).map((trunk) => changeOf(trunk, allowedOn(trunk.port)));
    });
    for (const port of ports) this.#seen.add(port);
    return changes.filter((change) => change !== undefined);
  }

  recordError(ports: readonly string[], error: string): Promise<void> {
    return this.#net.db.write(async (tx) => {
      const revisions = (await this.#trunks(tx, ports)).map((trunk) => ({
        trunk,
        vlans: trunk.vlans,
        error,
      }));
      await revise(this.#net, tx, revisions);
    });
  }
}
