import {
  authorize,
  type Caller,
  flag,
  forbidden,
  invalidField,
  notFound,
  type Reader,
} from '../../platform/index.ts';
import { deleteLostAccess } from '../assignments/lost-access.ts';
import { type Attributes, storedAttributes } from '../attributes.ts';
import { checkMayUpdate, checkMutable, checkUnchanged, optionalFlag } from '../changes.ts';
import type { Directory } from '../directory.ts';
import { type Filter, nameKey, newId } from '../entity-table.ts';
import { policy } from '../policy.ts';
import { getOfKind } from '../projects/store.ts';
import type { Role } from '../schema.ts';
import { deleteImplication, insertImplication, loadRoleGraph, roles } from './store.ts';

export interface RoleFields {
  readonly name?: string | undefined;
  readonly domainId?: string | null | undefined;
  readonly immutable?: boolean | undefined;
  readonly attributes: Attributes;
}

export interface Inference<Implied> {
  readonly prior: Role;
  readonly implied: Implied;
}

async function inferencesOf(reader: Reader, priorId: string): Promise<Inference<Role[]>> {
  const prior = await roles.get(reader, priorId);
  return { prior, implied: (await loadRoleGraph(reader)).directlyImpliedBy(priorId) };
}

async function getInference(reader: Reader, priorId: string, impliedId: string): Promise<Inference<Role>> {
  const inferences = await inferencesOf(reader, priorId);
  const implied = inferences.implied.find((role) => role.id === impliedId);
  if (!implied) throw notFound(`${priorId} does not imply ${impliedId}.`);
  return { prior: inferences.prior, implied };
}

async function checkMayImply(reader: Reader, prior: Role, implied: Role): Promise<void> {
  if (nameKey(implied.name) === 'admin') throw forbidden('The role admin cannot be an implied role.');
  if (prior.domain_id === null && implied.domain_id !== null) {
    throw forbidden('A global role cannot imply a domain-specific role.');
  }
  const reachable = (await loadRoleGraph(reader)).reachableFrom([implied.id]);
  if (reachable.some((role) => role.id === prior.id)) {
    throw invalidField('implies', `It would make ${prior.name} imply itself.`);
  }
}

export class Roles {
  readonly #directory: Directory;

  constructor(directory: Directory) {
    this.#directory = directory;
  }

  list(caller: Caller, filter: Filter<Role>): Promise<Role[]> {
    authorize(caller, policy.role.read);
    return this.#directory.read((reader) => roles.list(reader, filter));
  }

  show(caller: Caller, id: string): Promise<Role> {
    authorize(caller, policy.role.read);
    return this.#directory.read((reader) => roles.get(reader, id));
  }

  create(caller: Caller, name: string, fields: RoleFields): Promise<Role> {
    authorize(caller, policy.role.write);
    return this.#directory.change(async (tx) => {
      if (fields.domainId) await getOfKind(tx, 'domain', fields.domainId);
      return roles.insert(tx, {
        id: newId(),
        name,
        domain_id: fields.domainId ?? null,
        immutable: flag(fields.immutable ?? false),
        attributes: storedAttributes(fields.attributes),
      });
    });
  }

  update(caller: Caller, id: string, fields: RoleFields): Promise<Role> {
    authorize(caller, policy.role.write);
    return this.#directory.change(async (tx) => {
      const role = await roles.get(tx, id);
      checkMayUpdate(role, fields);
      checkUnchanged('domain_id', fields.domainId, role.domain_id);
      return roles.update(tx, role, {
        name: fields.name,
        immutable: optionalFlag(fields.immutable),
        attributes: storedAttributes(fields.attributes, role),
      });
    });
  }

  delete(caller: Caller, id: string): Promise<void> {
    authorize(caller, policy.role.write);
    return this.#directory.change(async (tx) => {
      const role = await roles.get(tx, id);
      checkMutable(role);
      await roles.delete(tx, role);
      await deleteLostAccess(tx);
    });
  }

  async listInferences(caller: Caller): Promise<Inference<Role[]>[]> {
    authorize(caller, policy.role.read);
    const graph = await this.#directory.read(loadRoleGraph);
    const all = [...graph.roles.values()].map((prior) => ({
      prior,
      implied: graph.directlyImpliedBy(prior.id),
    }));
    return all.filter(({ implied }) => implied.length > 0);
  }

  listImplied(caller: Caller, priorId: string): Promise<Inference<Role[]>> {
    authorize(caller, policy.role.read);
    return this.#directory.read((reader) => inferencesOf(reader, priorId));
  }

  showInference(caller: Caller, priorId: string, impliedId: string): Promise<Inference<Role>> {
    authorize(caller, policy.role.read);
    return this.#directory.read((reader) => getInference(reader, priorId, impliedId));
  }

  createInference(caller: Caller, priorId: string, impliedId: string): Promise<Inference<Role>> {
    authorize(caller, policy.role.write);
    return this.#directory.change(async (tx) => {
      const prior = await roles.get(tx, priorId);
      const implied = await roles.get(tx, impliedId);
      await checkMayImply(tx, prior, implied);
      await insertImplication(tx, prior, implied);
      return { prior, implied };
    });
  }

  deleteInference(caller: Caller, priorId: string, impliedId: string): Promise<void> {
    authorize(caller, policy.role.write);
    return this.#directory.change(async (tx) => {
      const { prior, implied } = await getInference(tx, priorId, impliedId);
      await deleteImplication(tx, prior, implied);
      await deleteLostAccess(tx);
    });
  }
}
