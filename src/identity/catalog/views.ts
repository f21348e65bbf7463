import type { Caller } from '../../platform/index.ts';
import type { Endpoint, Region, Service } from '../schema.ts';
import { View } from '../wire.ts';
import { type CatalogEntry, isBuiltin } from './store.ts';

const PROJECT_PLACEHOLDER = /[$%]\((?:project|tenant)_id\)s/g;
const USER_PLACEHOLDER = /[$%]\(user_id\)s/g;

function locationView(endpoint: Endpoint, origin: string): { url: string } & Record<string, unknown> {
  const { id, region_id } = endpoint;
  const url = isBuiltin(endpoint) ? origin + endpoint.url : endpoint.url;
  return { id, interface: endpoint.interface, region: region_id, region_id, url };
}

/** An endpoint whose URL needs a project is left out for a token that has none. */
function endpointsFor(entry: CatalogEntry, origin: string, { projectId, userId }: Caller): object[] {
  return entry.endpoints.flatMap((endpoint) => {
    const view = locationView(endpoint, origin);
    if (projectId === undefined && view.url.match(PROJECT_PLACEHOLDER)) return [];
    const url = view.url.replace(PROJECT_PLACEHOLDER, projectId ?? '').replace(USER_PLACEHOLDER, userId);
    return [{ ...view, url }];
  });
}

export function catalogView(entries: readonly CatalogEntry[], origin: string, caller: Caller): object[] {
  return entries.map((entry) => {
    const { id, type, name } = entry.service;
    return { id, type, name, endpoints: endpointsFor(entry, origin, caller) };
  });
}

export const regionView = new View<Region>('region', (region) => ({ parent_region_id: region.parent_id }));

export const serviceView = new View<Service>('service', ({ type, name, enabled }) => ({
  type,
  name,
  enabled: Boolean(enabled),
}));

export const endpointView = new View<Endpoint>('endpoint', (endpoint, { origin }) => ({
  ...locationView(endpoint, origin),
  service_id: endpoint.service_id,
  enabled: Boolean(endpoint.enabled),
}));
