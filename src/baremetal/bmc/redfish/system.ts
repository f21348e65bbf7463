import { linkAt, listAt, textAt } from './json.ts';
import type { Service } from './service.ts';
import type { RedfishSettings } from './settings.ts';

/** A ComputerSystem resource, as it was just read. */
export interface System {
  readonly service: Service;
  readonly link: string;
  readonly body: unknown;
  readonly etag: string | undefined;
}

async function findOnlySystem(service: Service, root: URL): Promise<string> {
  const collection = linkAt((await service.get(root.pathname)).body, 'Systems');
  if (collection === undefined) throw service.refusal(`lists no systems at ${root.pathname}`);
  const members = listAt((await service.get(collection)).body, 'Members') ?? [];
  const links = members.flatMap((member) => linkAt(member) ?? []);
  const [only] = links;
  if (only === undefined) throw service.refusal('has no system');
  if (links.length === 1) return only;
  throw service.refusal(`has ${links.length} systems. Set redfish_system_id to one of ${links.join(', ')}`);
}

export async function readSystem(service: Service, link: string): Promise<System> {
  const { body, headers } = await service.get(link);
  return { service, link, body, etag: headers.etag ?? textAt(body, '@odata.etag') };
}

export async function findSystem(service: Service, { system, root }: RedfishSettings): Promise<System> {
  return readSystem(service, system?.pathname ?? (await findOnlySystem(service, root)));
}
