import { allNodes, type Node } from '../../baremetal/index.ts';
import type { Microversion } from '../../platform/index.ts';
import type { Compute } from '../context.ts';
import { sql } from '../schema.ts';
import { instanceName } from '../servers/views.ts';

/** Keeps the nodes' numbers clear of the hosts'. */
const FIRST_NUMBER = 1_000_000_000;

/** As in Nova, a node is a hypervisor whose name is its id. */
export interface NodeHypervisor {
  readonly node: Node;
  readonly name: string;
  readonly providerId: string;
  readonly number: number;
  readonly server:
    | { readonly id: string; readonly number: number; readonly task_state: string | null }
    | undefined;
}

/** The nodes that have a resource class. */
export function nodeHypervisors({ db }: Compute): Promise<NodeHypervisor[]> {
  return db.read(async (reader) => {
    const nodes = (await allNodes(reader)).filter((node) => node.resource_class !== null);
    const servers = await sql(reader)
      .selectFrom('servers')
      .select(['id', 'number', 'task_state', 'node_id'])
      .where('node_id', 'is not', null)
      .execute();
    const byNode = new Map(servers.map((server) => [server.node_id, server]));
    return nodes.map((node) => ({
      node,
      name: node.id,
      providerId: node.id,
      number: FIRST_NUMBER + node.number,
      server: byNode.get(node.id),
    }));
  });
}

export function nodeHealthView({ node }: NodeHypervisor): { state: string; status: string } {
  return {
    state: node.fault === 'power failure' ? 'down' : 'up',
    status: node.maintenance ? 'disabled' : 'enabled',
  };
}

export function nodeServersView({ server }: NodeHypervisor): object[] {
  return server ? [{ name: instanceName(server), uuid: server.id }] : [];
}

/** `usage` is of the ledger, in which a node has no cores, memory or disk. */
export function nodeDetailsView(hypervisor: NodeHypervisor, version: Microversion, usage: object): object {
  const { node, number, server } = hypervisor;
  const identity = {
    hypervisor_type: 'ironic',
    hypervisor_version: 1,
    host_ip: '0.0.0.0',
    service: {
      id: version.atLeast('2.53') ? node.id : number,
      host: node.id,
      disabled_reason: node.maintenance_reason,
    },
  };
  if (version.atLeast('2.88')) return { ...identity, uptime: null };
  return {
    ...identity,
    cpu_info: version.atLeast('2.28') ? {} : '',
    ...usage,
    running_vms: server ? 1 : 0,
    current_workload: server?.task_state ? 1 : 0,
  };
}
