import { dictionary, nullable, optional, StartupError, Type } from '../../platform/index.ts';
import type { AdminCall } from '../client/berth-client.ts';
import { isRefusal } from '../client/http-client.ts';
import { expectShape } from '../client/reply-shape.ts';
import { printable, table } from '../text.ts';

const PATH = '/baremetal/v1/nodes';
const HEADERS = { 'x-openstack-ironic-api-version': '1.65' };

const NODE = Type.Object({
  uuid: Type.String(),
  name: nullable(Type.String()),
  resource_class: nullable(Type.String()),
  provision_state: Type.String(),
  target_provision_state: nullable(Type.String()),
  power_state: nullable(Type.String()),
  maintenance: Type.Boolean(),
  maintenance_reason: nullable(Type.String()),
  last_error: nullable(Type.String()),
  properties: dictionary(Type.Unknown()),
});
const PAGE = Type.Object({ nodes: Type.Array(NODE), next: optional(Type.String()) });

export type ListedNode = Type.Static<typeof NODE>;
type ShownNode = Omit<ListedNode, 'properties'>;

/** Says so in place of a bare 404. */
export function explainIfNotServed(error: unknown): never {
  throw isRefusal(error, 404) ? new StartupError('This cloud does not serve the bare-metal API.') : error;
}

export async function listNodes(call: AdminCall): Promise<ListedNode[]> {
  const nodes: ListedNode[] = [];
  const query = new URLSearchParams({ fields: Object.keys(NODE.properties).join() });
  while (true) {
    const reply = await call('GET', `${PATH}?${query}`, undefined, HEADERS).catch(explainIfNotServed);
    const page = expectShape(PAGE, reply, `GET ${PATH}`);
    nodes.push(...page.nodes);
    if (page.next === undefined) return nodes;
    query.set('marker', nodes.at(-1)?.uuid ?? '');
  }
}

function remarksOn({ name, uuid, last_error: error, maintenance_reason: reason }: ShownNode): string[] {
  return [
    ...(error ? [`${name ?? uuid}: ${error}`] : []),
    ...(reason && reason !== error ? [`${name ?? uuid} is in maintenance: ${reason}`] : []),
  ].map(printable);
}

export function describeNodes(nodes: readonly ShownNode[]): string {
  const rows = nodes.map((node) => [
    node.name ?? node.uuid,
    node.resource_class ?? '',
    node.provision_state,
    node.power_state?.replace('power ', '') ?? 'unknown',
    node.maintenance ? 'yes' : 'no',
  ]);
  const lines = table(['Name', 'Class', 'State', 'Power', 'Maintenance'], rows);
  const remarks = nodes.flatMap(remarksOn);
  return [...lines, ...(remarks.length > 0 ? ['', ...remarks] : [])].join('\n');
}
