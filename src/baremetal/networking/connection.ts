import type { NodePorts } from '../../network/index.ts';
import {
  ApiError,
  badRequest,
  messageOf,
  type Platform,
  type Reader,
  sleep,
  type Transaction,
} from '../../platform/index.ts';
import type { Segment } from '../../protocol/index.ts';
import type { BaremetalSettings } from '../context.ts';
import { isPhysical } from '../nodes/hardware-types.ts';
import { labelOf, type Node } from '../nodes/node.ts';
import type { Nodes } from '../nodes/nodes.ts';
import { carriersOf, isSwitched } from './carriers.ts';
import type { Side } from './node-networks.ts';
import { type BootPlan, planBoot } from './provisioning.ts';
import { saveSide, sideOf } from './store.ts';
import { type Destinations, type SwitchWork, switchWorkFor } from './switch-ports.ts';

/** How long a node waits before it asks again for an address of a provisioning network that had none left. */
const FULL_SUBNET_RETRY_MS = 2000;
const NO_WORK: SwitchWork = { settings: [], obstacle: undefined };

export interface ConnectionParts extends Platform {
  readonly settings: BaremetalSettings;
  readonly nodes: Nodes;
}

function bootDestinations({ cables }: BootPlan): Destinations {
  return new Map(cables.map(({ nic, segment }) => [nic.id, segment]));
}

/** Moves nodes between the provisioning network, their tenants' networks and none. */
export class Connection {
  readonly #parts: ConnectionParts;
  readonly #ports: NodePorts;

  constructor(parts: ConnectionParts, ports: NodePorts) {
    this.#parts = parts;
    this.#ports = ports;
  }

  async checkProvisioning(reader: Reader, node: Node, job?: string): Promise<void> {
    if (!isPhysical(node)) return;
    const refuse = (reason: string): Error => {
      return badRequest(`Node ${labelOf(node)} cannot boot from the provisioning network: ${reason}.`);
    };
    const plan = await this.#planBoot(reader, node);
    if (plan.cables.length === 0 && job !== undefined && job !== 'inspect') {
      throw refuse('it has no port. Add one, or inspect the node');
    }
    if (isSwitched(node)) {
      const { obstacle } = await switchWorkFor(this.#ports, reader, node, bootDestinations(plan));
      if (obstacle !== undefined) throw refuse(obstacle);
    }
    for (const segmentId of new Set(plan.segmentIds)) {
      const obstacle = await this.#ports.bootObstacle(reader, plan.request.network.id, segmentId);
      if (obstacle !== undefined) throw refuse(obstacle);
    }
  }

  async connect(tx: Transaction, node: Node, side: Side): Promise<void> {
    const before = await sideOf(tx, node.id);
    if (before === 'nowhere' && side === 'nowhere') return;
    if (before !== side) await saveSide(tx, node.id, side);
    // The link comes first, so that a network which is used on both sides keeps its DHCP server.
    const link = isPhysical(node) ? 'cabled' : 'assumed';
    await this.#ports.setLink(tx, node.id, side === 'tenant' ? link : 'off');
    if (before === 'provisioning' && side !== before) await this.#ports.endNetboot(tx, node.id);
    await this.#ports.setSwitchPorts(tx, node.id, (await this.#switchWork(tx, node, side)).settings);
  }

  /** For a node whose VIFs have changed. */
  async reconnect(tx: Transaction, node: Node): Promise<void> {
    if ((await sideOf(tx, node.id)) === 'tenant') await this.connect(tx, node, 'tenant');
  }

  async untilConnected(node: Node, signal: AbortSignal): Promise<void> {
    if (!isPhysical(node)) return;
    const { db, clock } = this.#parts;
    for (;;) {
      try {
        await db.write((tx) => this.#prepare(tx, node.id));
        return await this.#ports.untilReady(node.id, signal);
      } catch (error) {
        if (!(error instanceof ApiError) || error.code !== 'IpAddressGenerationFailure') throw error;
        await sleep(clock, FULL_SUBNET_RETRY_MS, signal);
        if (signal.aborted) throw new Error('the provisioning network has no free address');
      }
    }
  }

  /** Does the part that can be refused, which `connect` leaves so that it never fails. */
  async #prepare(tx: Transaction, nodeId: string): Promise<void> {
    const node = await this.#parts.nodes.lock(tx, nodeId);
    if (!node) return;
    const side = await sideOf(tx, nodeId);
    const { settings, obstacle } = await this.#switchWork(tx, node, side);
    if (obstacle !== undefined) throw badRequest(obstacle);
    await this.#ports.setSwitchPorts(tx, nodeId, settings);
    if (side === 'provisioning') await this.#ports.startNetboot(tx, (await this.#planBoot(tx, node)).request);
  }

  #planBoot(reader: Reader, node: Node): Promise<BootPlan> {
    return planBoot(this.#ports, this.#parts.settings, reader, node);
  }

  async #switchWork(reader: Reader, node: Node, side: Side): Promise<SwitchWork> {
    if (!isSwitched(node) || side === 'nowhere') return NO_WORK;
    if (side === 'tenant')
      return switchWorkFor(this.#ports, reader, node, await this.#tenantDestinations(reader, node));
    try {
      return await switchWorkFor(
        this.#ports,
        reader,
        node,
        bootDestinations(await this.#planBoot(reader, node)),
      );
    } catch (error) {
      if (error instanceof ApiError) return { settings: [], obstacle: messageOf(error) };
      throw error;
    }
  }

  async #tenantDestinations(reader: Reader, node: Node): Promise<Destinations> {
    const segments = await this.#ports.segmentsOf(reader, node.id);
    const destinations = new Map<string, Segment>();
    for (const { vifId, members } of await carriersOf(reader, node)) {
      const segment = segments.get(vifId ?? '');
      if (segment) for (const nic of members) destinations.set(nic.id, segment);
    }
    return destinations;
  }
}
