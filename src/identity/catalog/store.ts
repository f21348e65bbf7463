import type { Reader, Transaction } from '../../platform/index.ts';
import { EntityTable } from '../entity-table.ts';
import type { Endpoint, Region, Service } from '../schema.ts';

export const INTERFACES = ['public', 'internal', 'admin'] as const;

export const regions = new EntityTable<Region>('regions', 'region');
export const services = new EntityTable<Service>('catalog_services', 'service');
export const endpoints = new EntityTable<Endpoint>('catalog_endpoints', 'endpoint');

export interface CatalogEntry {
  readonly service: Service;
  readonly endpoints: readonly Endpoint[];
}

/** An operator's URL always has a scheme, so giving a built-in endpoint one makes it the operator's. */
export function isBuiltin(endpoint: Endpoint): boolean {
  return endpoint.url.startsWith('/');
}

export async function ensureRegion(tx: Transaction, id: string): Promise<void> {
  if (!(await regions.find(tx, id))) await regions.insert(tx, { id, parent_id: null, attributes: '{}' });
}

/** The enabled services, with their enabled endpoints. */
export async function readCatalog(reader: Reader): Promise<CatalogEntry[]> {
  const enabledEndpoints = await endpoints.list(reader, { enabled: 1 });
  const enabledServices = await services.list(reader, { enabled: 1 });
  return enabledServices.map((service) => ({
    service,
    endpoints: enabledEndpoints.filter((endpoint) => endpoint.service_id === service.id),
  }));
}
