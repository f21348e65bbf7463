import type { NodePorts, OfferedPort } from '../../network/index.ts';
import {
  badRequest,
  type Caller,
  type Clock,
  conflict,
  type Reader,
  type Transaction,
} from '../../platform/index.ts';
import { isPhysical } from '../nodes/hardware-types.ts';
import { labelOf, type Node } from '../nodes/node.ts';
import {
  type Carrier,
  candidatesAmong,
  carriersOf,
  isSwitched,
  matchCarriers,
  TOO_FEW_NICS,
} from './carriers.ts';
import type { Connection } from './connection.ts';
import type { VifRequest } from './node-networks.ts';
import { saveVif, vifIdsOf } from './store.ts';
import { linkObstacle } from './switch-ports.ts';

const ANY_NIC = { nodeId: '', physicalNetwork: null, segmentTypes: ['flat', 'vlan'] } as const;

/** Reasons are worded for "3 nodes". */
function inSingular(reason: string): string {
  return reason.replace(/^have /, 'has ');
}

function namedCarrier(node: Node, carriers: readonly Carrier[], { portId, groupId }: VifRequest): Carrier {
  const [kind, id] = portId === undefined ? ['group', groupId] : ['port', portId];
  const carrier = carriers.find((each) => each.kind === kind && each.id === id?.toLowerCase());
  const subject = `${kind === 'port' ? 'Port' : 'Port group'} ${id}`;
  if (!carrier) throw badRequest(`${subject} does not belong to node ${labelOf(node)}.`);
  if (!carrier.isFree)
    throw badRequest(`${subject} carries a VIF already, or shares a NIC with one that does.`);
  return carrier;
}

/** Which of a node's NICs carries which port of a tenant's network. */
export class Attachments {
  readonly #clock: Clock;
  readonly #ports: NodePorts;
  readonly #connection: Connection;

  constructor(clock: Clock, ports: NodePorts, connection: Connection) {
    this.#clock = clock;
    this.#ports = ports;
    this.#connection = connection;
  }

  async checkServer(tx: Transaction, serverId: string): Promise<void> {
    for (const port of await this.#ports.portsOfServer(tx, serverId)) {
      const { obstacle } = port.fit(ANY_NIC);
      if (obstacle === undefined) continue;
      throw badRequest(`Network ${port.networkId} cannot be used: a bare-metal node ${obstacle}.`);
    }
  }

  async nodeCheck(tx: Transaction, serverId: string): Promise<(node: Node) => Promise<string | undefined>> {
    const ports = await this.#ports.portsOfServer(tx, serverId);
    return async (node) => {
      const carriers = await carriersOf(tx, node);
      // The server would come up on those networks too, whoever they belong to.
      if (carriers.some(({ vifId }) => vifId !== null)) return 'have a VIF attached';
      const match = await this.#match(tx, node, ports, candidatesAmong(carriers));
      return typeof match === 'string' ? match : undefined;
    };
  }

  async attachServer(tx: Transaction, node: Node, serverId: string, zone: string): Promise<void> {
    const ports = await this.#ports.portsOfServer(tx, serverId);
    if (ports.length === 0) return;
    const match = await this.#match(tx, node, ports, candidatesAmong(await carriersOf(tx, node)));
    if (typeof match === 'string') throw conflict(`Node ${labelOf(node)} ${inSingular(match)}.`);
    for (const [carrier, port] of match) {
      await this.#ports.plug(tx, port, carrier.nic, zone);
      await saveVif(tx, carrier, port.id, this.#clock.now());
    }
    await this.#connection.reconnect(tx, node);
  }

  async attach(tx: Transaction, caller: Caller, node: Node, request: VifRequest): Promise<void> {
    const port = await this.#ports.freePort(tx, caller, request.id);
    const carriers = await carriersOf(tx, node);
    const isNamed = request.portId !== undefined || request.groupId !== undefined;
    const candidates = isNamed ? [namedCarrier(node, carriers, request)] : candidatesAmong(carriers);
    const isUntouched = node.interfaces.network === 'noop';
    const match = isUntouched ? firstOf(candidates, port) : await this.#match(tx, node, [port], candidates);
    if (typeof match === 'string') {
      throw badRequest(`Unable to attach VIF ${port.id}: node ${labelOf(node)} ${inSingular(match)}.`);
    }
    for (const carrier of match.keys()) {
      if (isUntouched) await this.#ports.hold(tx, port, node.id);
      else await this.#ports.plug(tx, port, carrier.nic);
      await saveVif(tx, carrier, port.id, this.#clock.now());
    }
    await this.#connection.reconnect(tx, node);
  }

  async detach(tx: Transaction, node: Node, vifId: string): Promise<void> {
    await this.#ports.unplug(tx, node.id, vifId);
    await this.#clear(tx, node, [vifId]);
  }

  async detachAll(tx: Transaction, node: Node): Promise<void> {
    const vifIds = await vifIdsOf(tx, node.id);
    if (vifIds.length === 0) return;
    await this.#ports.unplugAll(tx, node.id);
    await this.#clear(tx, node, vifIds);
  }

  async #clear(tx: Transaction, node: Node, vifIds: readonly string[]): Promise<void> {
    for (const carrier of await carriersOf(tx, node)) {
      if (vifIds.includes(carrier.vifId ?? '')) await saveVif(tx, carrier, null, this.#clock.now());
    }
    await this.#connection.reconnect(tx, node);
  }

  async #match(
    reader: Reader,
    node: Node,
    ports: readonly OfferedPort[],
    candidates: readonly Carrier[],
  ): Promise<Map<Carrier, OfferedPort> | string> {
    const checked: Carrier[] = [];
    for (const carrier of candidates) {
      checked.push({ ...carrier, flaw: carrier.flaw ?? (await this.#linkFlaw(reader, node, carrier)) });
    }
    const match = matchCarriers(ports, checked);
    if (typeof match === 'string') return match;
    for (const [{ nic }, port] of match) {
      if (!(await this.#ports.canTakeMac(reader, port, nic.macAddress))) {
        return `have a MAC address that another port of network ${port.networkId} has`;
      }
      if (isPhysical(node) && !(await this.#ports.canServe(reader, port, nic))) {
        return `have no gateway to answer DHCP on network ${port.networkId}`;
      }
    }
    return match;
  }

  /** The cause is left out, since it names switches and hosts, and tenants read this. */
  async #linkFlaw(reader: Reader, node: Node, { members }: Carrier): Promise<string | undefined> {
    for (const nic of isSwitched(node) ? members : []) {
      if ((await linkObstacle(this.#ports, reader, nic)) === undefined) continue;
      return 'have a port whose local_link_connection names no switch port that Berth may set';
    }
    return undefined;
  }
}

function firstOf(carriers: readonly Carrier[], port: OfferedPort): Map<Carrier, OfferedPort> | string {
  const carrier = carriers.find(({ flaw }) => flaw === undefined);
  return carrier ? new Map([[carrier, port]]) : TOO_FEW_NICS;
}
