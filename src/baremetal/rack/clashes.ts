import { labelOf, type Node } from '../nodes/node.ts';
import type { Port } from '../ports/store.ts';
import { type Endpoint, endpointOf, isSameMachine } from './bmc-settings.ts';
import type { NodePlan } from './plan.ts';
import type { WantedNic } from './wire.ts';

function switchPortOf(name: unknown, port: unknown): string | undefined {
  return name && port ? `The port ${port} of the switch ${name}` : undefined;
}

/** Who has each thing that only one node can have, once the import is done. Each answer is a problem. */
export class Clashes {
  /** Keyed by the thing's description, in lower case. */
  readonly #holders = new Map<string, string>();
  readonly #endpointsByHost = new Map<string, { endpoint: Endpoint; holder: string }[]>();

  /** What the plans give up or set anew is not held by the enrolled node any more. */
  addEnrolled(nodes: readonly Node[], ports: readonly Port[], plans: readonly NodePlan[]): void {
    const planned = new Map(plans.map((plan) => [plan.before?.id, plan]));
    const holders = new Map(nodes.map((node) => [node.id, `by the enrolled node ${labelOf(node)}`]));
    for (const node of nodes) {
      if (!planned.has(node.id)) this.claimBmc(node.driver, node.driver_info, holders.get(node.id) ?? '');
    }
    for (const { id, node_id: nodeId, address, local_link_connection: link } of ports) {
      const plan = planned.get(nodeId);
      const isListed = plan?.wanted.nics?.some(({ mac }) => mac === address);
      if (isListed || plan?.ports.removed.some((port) => port.id === id)) continue;
      this.#claim(`The MAC ${address}`, holders.get(nodeId) ?? '');
      this.#claim(switchPortOf(link.switch_info, link.port_id), holders.get(nodeId) ?? '');
    }
  }

  claimName(name: string, holder: string): string | undefined {
    return this.#claim(`The name ${name}`, holder);
  }

  claimNic(nic: WantedNic, holder: string): string[] {
    const things = [`The MAC ${nic.mac}`, switchPortOf(nic.switch, nic.port)];
    return things.flatMap((thing) => this.#claim(thing, holder) ?? []);
  }

  /** Two nodes on one BMC would be one machine, and the cleaning of either would erase the other. */
  claimBmc(driver: string, info: Node['driver_info'], holder: string): string | undefined {
    const endpoint = endpointOf(driver, info);
    if (!endpoint) return undefined;
    const neighbours = this.#endpointsByHost.get(endpoint.host) ?? [];
    const rival = neighbours.find((other) => isSameMachine(endpoint, other.endpoint));
    if (rival) return `The BMC address is already used ${rival.holder}.`;
    neighbours.push({ endpoint, holder });
    this.#endpointsByHost.set(endpoint.host, neighbours);
    return undefined;
  }

  #claim(thing: string | undefined, holder: string): string | undefined {
    if (thing === undefined) return undefined;
    const rival = this.#holders.get(thing.toLowerCase());
    if (rival !== undefined) return `${thing} is already used ${rival}.`;
    this.#holders.set(thing.toLowerCase(), holder);
    return undefined;
  }
}
