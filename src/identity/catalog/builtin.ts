import type { Transaction } from '../../platform/index.ts';
import { newId } from '../entity-table.ts';
import type { Service } from '../schema.ts';
import { endpoints, ensureRegion, INTERFACES, isBuiltin, services } from './store.ts';

export const FIRST_REGION = 'RegionOne';

/** One of the APIs that this process serves. */
export interface BuiltinService {
  readonly type: string;
  readonly name: string;
  readonly path: string;
}

function saveService(
  tx: Transaction,
  stored: Service | undefined,
  { type, name }: BuiltinService,
): Promise<Service> {
  if (!stored) {
    const builtin = { builtin_type: type, builtin_name: name };
    return services.insert(tx, { id: newId(), type, name, enabled: 1, attributes: '{}', ...builtin });
  }
  const wasRenamed = stored.name !== stored.builtin_name;
  return services.update(tx, stored, { name: wasRenamed ? stored.name : name, builtin_name: name });
}

/** An interface for which the operator has given an endpoint gets no second one. */
async function saveEndpoints(tx: Transaction, service: Service, path: string): Promise<void> {
  const stored = await endpoints.list(tx, { service_id: service.id });
  for (const endpoint of stored) {
    if (isBuiltin(endpoint) && endpoint.url !== path) await endpoints.update(tx, endpoint, { url: path });
  }
  for (const name of INTERFACES) {
    if (stored.some((endpoint) => endpoint.interface === name)) continue;
    await ensureRegion(tx, FIRST_REGION);
    await endpoints.insert(tx, {
      id: newId(),
      service_id: service.id,
      region_id: FIRST_REGION,
      interface: name,
      url: path,
      enabled: 1,
      attributes: '{}',
    });
  }
}

/** The service itself stays for as long as it has an endpoint of the operator's. */
async function withdraw(tx: Transaction, service: Service): Promise<void> {
  const stored = await endpoints.list(tx, { service_id: service.id });
  for (const endpoint of stored.filter(isBuiltin)) await endpoints.delete(tx, endpoint);
  if (stored.every(isBuiltin)) await services.delete(tx, service);
}

export async function syncBuiltinServices(tx: Transaction, served: readonly BuiltinService[]): Promise<void> {
  const stored = (await services.list(tx)).filter((service) => service.builtin_type !== null);
  for (const service of stored) {
    if (!served.some(({ type }) => type === service.builtin_type)) await withdraw(tx, service);
  }
  for (const wanted of served) {
    const existing = stored.find((service) => service.builtin_type === wanted.type);
    await saveEndpoints(tx, await saveService(tx, existing, wanted), wanted.path);
  }
}
