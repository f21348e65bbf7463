import { authorize, type Caller, flag, invalidField, type Transaction } from '../../platform/index.ts';
import { type Attributes, storedAttributes } from '../attributes.ts';
import { optionalFlag } from '../changes.ts';
import type { Directory } from '../directory.ts';
import { type Filter, newId } from '../entity-table.ts';
import { policy } from '../policy.ts';
import type { Endpoint } from '../schema.ts';
import { endpoints, ensureRegion, regions, services } from './store.ts';

export interface EndpointFields {
  readonly serviceId: string | undefined;
  readonly interface: string | undefined;
  readonly url: string | undefined;
  readonly regionId: string | null | undefined;
  readonly createsRegion: boolean;
  readonly enabled: boolean | undefined;
  readonly attributes: Attributes;
}

interface NewEndpoint extends EndpointFields {
  readonly serviceId: string;
  readonly interface: string;
  readonly url: string;
}

async function resolveReferences(
  tx: Transaction,
  { serviceId, regionId, createsRegion }: EndpointFields,
): Promise<void> {
  if (serviceId !== undefined && !(await services.find(tx, serviceId))) {
    throw invalidField('service_id', `There is no service ${serviceId}.`);
  }
  if (!regionId) return;
  if (createsRegion) await ensureRegion(tx, regionId);
  else if (!(await regions.find(tx, regionId)))
    throw invalidField('region_id', `There is no region ${regionId}.`);
}

export class Endpoints {
  readonly #directory: Directory;

  constructor(directory: Directory) {
    this.#directory = directory;
  }

  list(caller: Caller, filter: Filter<Endpoint>): Promise<Endpoint[]> {
    authorize(caller, policy.catalog.read);
    return this.#directory.read((reader) => endpoints.list(reader, filter));
  }

  show(caller: Caller, id: string): Promise<Endpoint> {
    authorize(caller, policy.catalog.read);
    return this.#directory.read((reader) => endpoints.get(reader, id));
  }

  create(caller: Caller, fields: NewEndpoint): Promise<Endpoint> {
    authorize(caller, policy.catalog.write);
    return this.#directory.change(async (tx) => {
      await resolveReferences(tx, fields);
      return endpoints.insert(tx, {
        id: newId(),
        service_id: fields.serviceId,
        region_id: fields.regionId ?? null,
        interface: fields.interface,
        url: fields.url,
        enabled: flag(fields.enabled ?? true),
        attributes: storedAttributes(fields.attributes),
      });
    });
  }

  update(caller: Caller, id: string, fields: EndpointFields): Promise<Endpoint> {
    authorize(caller, policy.catalog.write);
    return this.#directory.change(async (tx) => {
      const endpoint = await endpoints.get(tx, id);
      await resolveReferences(tx, fields);
      return endpoints.update(tx, endpoint, {
        service_id: fields.serviceId,
        region_id: fields.regionId,
        interface: fields.interface,
        url: fields.url,
        enabled: optionalFlag(fields.enabled),
        attributes: storedAttributes(fields.attributes, endpoint),
      });
    });
  }

  delete(caller: Caller, id: string): Promise<void> {
    authorize(caller, policy.catalog.write);
    return this.#directory.change(async (tx) => endpoints.delete(tx, await endpoints.get(tx, id)));
  }
}
