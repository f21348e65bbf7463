import type { Insertable, Selectable, Updateable } from 'kysely';
import { assignmentsOf, insertRow, type Reader, type Transaction } from '../../platform/index.ts';
import type { GuestImage } from '../../protocol/index.ts';
import type { Flavor } from '../flavors/index.ts';
import { type ServerTable, sql } from '../schema.ts';
import type { PowerState, VmState } from './states.ts';

export type Server = Selectable<ServerTable>;
export type NewServer = Insertable<ServerTable>;
export type ServerChange = Updateable<ServerTable>;

export interface StoredImage extends GuestImage {
  readonly virtualSizeBytes: number;
  readonly minDiskGb?: number;
  readonly minRamMb?: number;
  readonly properties?: Readonly<Record<string, string>>;
}

export interface Fault {
  readonly message: string;
  /** May name hosts and their files, so only an admin sees it. */
  readonly details?: string | undefined;
  readonly at: number;
  /** Set if the host's next word ends the error. The server then has this state, or what its power says. */
  readonly liftedTo?: VmState | undefined;
}

export function flavorOf(server: Pick<Server, 'flavor'>): Flavor {
  return JSON.parse(server.flavor);
}

export function imageOf(server: Pick<Server, 'image'>): StoredImage {
  return JSON.parse(server.image);
}

/** Deleted servers are found too. */
export async function findServer(reader: Reader, id: string): Promise<Server | undefined> {
  const [server] = await reader.run<Server>('select * from servers where id = ?', [id]);
  return server;
}

export async function lockServer(tx: Transaction, id: string): Promise<Server | undefined> {
  await tx.lock('server', id);
  return findServer(tx, id);
}

export async function insertServer(
  tx: Transaction,
  server: NewServer,
  tags: readonly string[],
): Promise<void> {
  await insertRow(tx, 'servers', server);
  const tagRows = [...new Set(tags)].map((tag) => ({ server_id: server.id, tag }));
  if (tagRows.length > 0) await sql(tx).insertInto('server_tags').values(tagRows).execute();
}

export async function updateServer(
  tx: Transaction,
  id: string,
  now: number,
  change: ServerChange,
): Promise<void> {
  const { assignments, values } = assignmentsOf({ ...change, updated_at: now });
  await tx.run(`update servers set ${assignments} where id = ?`, [...values, id]);
}

export async function tagsOf(reader: Reader, serverIds: readonly string[]): Promise<Map<string, string[]>> {
  const tags = new Map<string, string[]>();
  const query = sql(reader).selectFrom('server_tags').selectAll().where('server_id', 'in', serverIds);
  for (const { server_id: id, tag } of await query.orderBy('tag').execute()) {
    tags.set(id, [...(tags.get(id) ?? []), tag]);
  }
  return tags;
}

export interface HostedServer {
  readonly id: string;
  readonly number: number;
  readonly host_id: string | null;
  readonly power_state: PowerState;
  readonly task_state: string | null;
  readonly fault: string | null;
}

/** With no ids, the servers on every host. */
export function serversOnHosts(reader: Reader, hostIds?: readonly string[]): Promise<HostedServer[]> {
  if (hostIds?.length === 0) return Promise.resolve([]);
  const query = sql(reader)
    .selectFrom('servers')
    .select(['id', 'number', 'host_id', 'power_state', 'task_state', 'fault']);
  return (hostIds ? query.where('host_id', 'in', hostIds) : query.where('host_id', 'is not', null)).execute();
}

/** By a server that is on the host, or is being evacuated to it. */
export async function hostUsesImage(reader: Reader, hostId: string, imageId: string): Promise<boolean> {
  const statement = `select id from servers where host_id = ? and (image_id = ? or other_image_id = ?)
    union all
    select server_id from server_migrations join servers on servers.id = server_id
      where source_id is not null and destination_id = ? and image_id = ?
    limit 1`;
  return (await reader.run(statement, [hostId, imageId, imageId, hostId, imageId])).length > 0;
}
