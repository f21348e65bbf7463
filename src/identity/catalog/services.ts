import { authorize, type Caller, flag } from '../../platform/index.ts';
import { type Attributes, storedAttributes } from '../attributes.ts';
import { optionalFlag } from '../changes.ts';
import type { Directory } from '../directory.ts';
import { type Filter, newId } from '../entity-table.ts';
import { policy } from '../policy.ts';
import type { Service } from '../schema.ts';
import { services } from './store.ts';

export interface ServiceFields {
  readonly type: string | undefined;
  readonly name: string | undefined;
  readonly enabled: boolean | undefined;
  readonly attributes: Attributes;
}

export class Services {
  readonly #directory: Directory;

  constructor(directory: Directory) {
    this.#directory = directory;
  }

  list(caller: Caller, filter: Filter<Service>): Promise<Service[]> {
    authorize(caller, policy.catalog.read);
    return this.#directory.read((reader) => services.list(reader, filter));
  }

  show(caller: Caller, id: string): Promise<Service> {
    authorize(caller, policy.catalog.read);
    return this.#directory.read((reader) => services.get(reader, id));
  }

  create(caller: Caller, type: string, fields: ServiceFields): Promise<Service> {
    authorize(caller, policy.catalog.write);
    const service = {
      id: newId(),
      type,
      name: fields.name ?? '',
      enabled: flag(fields.enabled ?? true),
      builtin_type: null,
      builtin_name: null,
      attributes: storedAttributes(fields.attributes),
    };
    return this.#directory.change((tx) => services.insert(tx, service));
  }

  update(caller: Caller, id: string, { type, name, enabled, attributes }: ServiceFields): Promise<Service> {
    authorize(caller, policy.catalog.write);
    return this.#directory.change(async (tx) => {
      const service = await services.get(tx, id);
      return services.update(tx, service, {
        type,
        name,
        enabled: optionalFlag(enabled),
        attributes: storedAttributes(attributes, service),
      });
    });
  }

  /** Takes its endpoints too. */
  delete(caller: Caller, id: string): Promise<void> {
    authorize(caller, policy.catalog.write);
    return this.#directory.change(async (tx) => services.delete(tx, await services.get(tx, id)));
  }
}
