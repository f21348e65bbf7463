import type { Reader, Transaction } from '../../../platform/index.ts';
import type { NetworkContext } from '../../context.ts';
import type { AccessSetting, SwitchPort } from '../../node-ports.ts';
import { PORT, type SwitchPlan } from '../plan.ts';
import { recordedPorts } from '../store.ts';
import { requestSync } from '../workflow.ts';
import * as store from './store.ts';

function nameOf({ switchName, port }: SwitchPort): string {
  return `port ${port} of switch ${switchName}`;
}

export function placeOf(row: store.AccessRow): SwitchPort {
  return { switchName: row.switch_name, port: row.port };
}

/** Why the plan, as it is now, does not let Berth put the port on a node's VLAN. */
export function planObstacle(plan: SwitchPlan, wanted: SwitchPort): string | undefined {
  const { switchName, port } = wanted;
  const driver = plan.switches.get(switchName);
  if (!driver) return `the switch plan has no switch ${JSON.stringify(switchName)}`;
  if (!new RegExp(PORT.pattern).test(port)) return `${JSON.stringify(port)} is not ${PORT.description}`;
  if (!driver.access) return `switch ${switchName} has no set-access command in the switch plan`;
  const cable = plan.cables.find((each) => each.switchName === switchName && isSamePort(each.port, port));
  return cable && `${nameOf(wanted)} belongs to host ${cable.host}`;
}

function isSamePort(one: string, other: string): boolean {
  return one.toLowerCase() === other.toLowerCase();
}

/** The switch ports of bare-metal nodes. Each is on one VLAN, untagged, or is closed. */
export class AccessPorts {
  readonly #net: NetworkContext;
  readonly #plan: SwitchPlan;

  constructor(net: NetworkContext, plan: SwitchPlan) {
    this.#net = net;
    this.#plan = plan;
  }

  async obstacle(reader: Reader, nodeId: string, wanted: SwitchPort): Promise<string | undefined> {
    const inPlan = planObstacle(this.#plan, wanted);
    if (inPlan !== undefined) return inPlan;
    const trunk = (await recordedPorts(reader, wanted.switchName)).find((row) =>
      isSamePort(row.port, wanted.port),
    );
    if (trunk) return `${nameOf(wanted)} still has VLANs of host ${trunk.host}`;
    const rival = (await store.rowsLike(reader, wanted)).find(
      (row) => row.node_id !== nodeId && !row.released,
    );
    return rival && `${nameOf(wanted)} is in use by node ${rival.node_id}`;
  }

  /** Writes only what differs. */
  async set(tx: Transaction, nodeId: string, settings: readonly AccessSetting[]): Promise<void> {
    const rows = await store.rowsOfNode(tx, nodeId);
    const isAt = (row: store.AccessRow, { switchName, port }: SwitchPort): boolean => {
      return row.switch_name === switchName && row.port === port;
    };
    const held = rows.filter((row) => !row.released);
    const changed = settings.filter(
      (setting) => !held.some((row) => isAt(row, setting) && row.vlan === setting.vlan),
    );
    const dropped = held.filter((row) => !settings.some((setting) => isAt(row, setting))).map(placeOf);

    for (const setting of changed) await store.want(tx, nodeId, setting, false);
    for (const place of dropped) {
      await store.want(tx, nodeId, { ...place, vlan: null }, true);
      if (planObstacle(this.#plan, place) !== undefined) await store.forgetIfReleased(tx, place);
    }
    // A port whose name was mistyped could never be closed.
    if (dropped.length > 0) await store.forgetUnfound(tx, nodeId);
    for (const name of new Set([...changed, ...dropped].map((place) => place.switchName))) {
      await requestSync(this.#net.operations, tx, name);
    }
  }

  /** The first thing that is still to be done to one of the node's ports. */
  async pending(reader: Reader, nodeId: string): Promise<string | undefined> {
    for (const row of await store.rowsOfNode(reader, nodeId)) {
      if (row.confirmed) continue;
      const lack = `${nameOf(placeOf(row))} is not ${row.vlan === null ? 'closed' : `on VLAN ${row.vlan}`}`;
      const error = planObstacle(this.#plan, placeOf(row)) ?? row.error;
      return error ? `${lack}: ${error}` : `${lack} yet`;
    }
    return undefined;
  }

  /** A port that the plan has taken away can no longer be closed. */
  async catchUp(tx: Transaction): Promise<void> {
    for (const place of (await store.allRows(tx)).map(placeOf)) {
      if (planObstacle(this.#plan, place) !== undefined) await store.forgetIfReleased(tx, place);
    }
  }
}
