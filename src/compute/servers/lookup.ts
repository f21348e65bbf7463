import { type Node, nodesById } from '../../baremetal/index.ts';
import { policy } from '../../identity/index.ts';
import type { ServerPort } from '../../network/index.ts';
import { allows, authorize, type Caller, notFound, type Reader, type Rule } from '../../platform/index.ts';
import type { Compute } from '../context.ts';
import { findServer, type Server, tagsOf } from './store.ts';

export interface ServerDetails {
  readonly server: Server;
  readonly ports: readonly ServerPort[];
  readonly tags: readonly string[];
  readonly node: Node | undefined;
}

/** To another project a server does not exist. Its own project needs the rule. */
export function checkServer(
  caller: Caller,
  rule: Rule,
  id: string,
  server: Server | undefined,
  { evenDeleted = false } = {},
): Server {
  const owner = { projectId: server?.project_id };
  const exists = server !== undefined && (evenDeleted || server.deleted_at === null);
  if (!exists || !allows(caller, policy.server.read, owner))
    throw notFound(`Instance ${id} could not be found.`);
  authorize(caller, rule, owner);
  return server;
}

export function readServer({ db }: Compute, caller: Caller, rule: Rule, id: string): Promise<Server> {
  return db.read(async (reader) => checkServer(caller, rule, id, await findServer(reader, id)));
}

export async function withDetails(
  compute: Compute,
  reader: Reader,
  servers: readonly Server[],
): Promise<ServerDetails[]> {
  if (servers.length === 0) return [];
  const ids = servers.map((server) => server.id);
  const ports = await compute.ports.portsOf(reader, ids);
  const tags = await tagsOf(reader, ids);
  const nodes = await nodesById(
    reader,
    servers.flatMap((server) => server.node_id ?? []),
  );
  return servers.map((server) => ({
    server,
    ports: ports.get(server.id) ?? [],
    tags: tags.get(server.id) ?? [],
    node: nodes.get(server.node_id ?? ''),
  }));
}

export async function detailsOf(compute: Compute, reader: Reader, server: Server): Promise<ServerDetails> {
  const [details] = await withDetails(compute, reader, [server]);
  return details as ServerDetails;
}

export function showServer(compute: Compute, caller: Caller, id: string): Promise<ServerDetails> {
  return compute.db.read(async (reader) => {
    const server = checkServer(caller, policy.server.read, id, await findServer(reader, id));
    return detailsOf(compute, reader, server);
  });
}
