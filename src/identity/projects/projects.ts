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
import { type Filter, newId } from '../entity-table.ts';
import { deleteLinksInDomain } from '../password-links/store.ts';
import { policy } from '../policy.ts';
import type { Project } from '../schema.ts';
import { factsOf } from '../tokens/session.ts';
import { deleteTokensWithin } from '../tokens/store.ts';
import { ancestorsOf, checkMayHaveChild, checkMaySetEnabled, descendantsOf } from './hierarchy.ts';
import { homeDomain } from './home-domain.ts';
import { DEFAULT_DOMAIN_ID, getOfKind, kindOf, type ProjectKind, projects } from './store.ts';
import { MAX_TAGS, matchesTags, type TagFilter, tagsOf } from './tags.ts';

export interface ProjectFields {
  readonly name?: string | undefined;
  readonly isDomain?: boolean | undefined;
  readonly domainId?: string | null | undefined;
  readonly parentId?: string | null | undefined;
  readonly enabled?: boolean | undefined;
  readonly immutable?: boolean | undefined;
  readonly tags?: readonly string[] | undefined;
  readonly attributes: Attributes;
}

/** A domain has no parent. A project's is the one named, or else its domain. */
async function parentFor(
  reader: Reader,
  caller: Caller,
  fields: ProjectFields,
): Promise<Project | undefined> {
  const { isDomain, domainId, parentId } = fields;
  if (isDomain) {
    if (domainId || parentId) throw invalidField('is_domain', 'A domain has neither a domain nor a parent.');
    return undefined;
  }
  const parent = parentId ? await projects.get(reader, parentId) : await homeDomain(reader, caller, domainId);
  if (domainId && domainId !== (parent.domain_id ?? parent.id)) {
    throw invalidField('parent_id', `The parent is not in the domain ${domainId}.`);
  }
  await checkMayHaveChild(reader, parent);
  return parent;
}

async function checkMayDelete(reader: Reader, project: Project): Promise<void> {
  checkMutable(project);
  if (project.id === DEFAULT_DOMAIN_ID) throw forbidden('The default domain cannot be deleted.');
  const descendants = await descendantsOf(reader, project);
  if (kindOf(project) === 'domain') {
    if (project.enabled) throw forbidden('Cannot delete a domain that is enabled, please disable it first.');
    descendants.forEach(checkMutable);
  } else if (descendants.length > 0) {
    throw forbidden(`Cannot delete the project ${project.id} since it is not a leaf in the hierarchy.`);
  }
}

/** The use cases of projects, or of domains. As in Keystone, those of projects also reach domains. */
export class Projects {
  readonly #directory: Directory;
  readonly #kind: ProjectKind;

  constructor(directory: Directory, kind: ProjectKind) {
    this.#directory = directory;
    this.#kind = kind;
  }

  async list(
    caller: Caller,
    kind: ProjectKind,
    filter: Filter<Project>,
    tags: TagFilter = {},
  ): Promise<Project[]> {
    authorize(caller, policy[this.#kind].read);
    const rows = await this.#directory.read((reader) => projects.list(reader, filter));
    return rows.filter((row) => kindOf(row) === kind && matchesTags(row, tags));
  }

  show(caller: Caller, id: string): Promise<Project> {
    const rules = policy[this.#kind];
    authorize(caller, factsOf(caller)[this.#kind]?.id === id ? rules.readOwn : rules.read);
    return this.#directory.read((reader) => this.#get(reader, id));
  }

  relatives(caller: Caller, id: string): Promise<{ ancestors: Project[]; descendants: Project[] }> {
    authorize(caller, policy[this.#kind].read);
    return this.#directory.read(async (reader) => {
      const project = await this.#get(reader, id);
      return {
        ancestors: await ancestorsOf(reader, project),
        descendants: await descendantsOf(reader, project),
      };
    });
  }

  create(caller: Caller, name: string, fields: ProjectFields): Promise<Project> {
    authorize(caller, policy[fields.isDomain ? 'domain' : 'project'].write);
    return this.#directory.change(async (tx) => {
      const parent = await parentFor(tx, caller, fields);
      return projects.insert(tx, {
        id: newId(),
        name,
        domain_id: parent ? (parent.domain_id ?? parent.id) : null,
        parent_id: parent?.id ?? null,
        enabled: flag(fields.enabled ?? true),
        immutable: flag(fields.immutable ?? false),
        tags: JSON.stringify(fields.tags ?? []),
        attributes: storedAttributes(fields.attributes),
      });
    });
  }

  update(caller: Caller, id: string, fields: ProjectFields): Promise<Project> {
    return this.#directory.change(async (tx) => {
      const project = await this.#getToChange(tx, caller, id);
      checkMayUpdate(project, fields);
      checkUnchanged('is_domain', fields.isDomain, kindOf(project) === 'domain');
      checkUnchanged('domain_id', fields.domainId, project.domain_id);
      if (fields.parentId !== undefined && fields.parentId !== project.parent_id) {
        throw forbidden('Update of parent_id is not allowed.');
      }
      if (fields.enabled !== undefined) await checkMaySetEnabled(tx, project, fields.enabled);
      if (fields.enabled === false) {
        await deleteTokensWithin(tx, id);
        await deleteLinksInDomain(tx, id);
      }
      return projects.update(tx, project, {
        name: fields.name,
        enabled: optionalFlag(fields.enabled),
        immutable: optionalFlag(fields.immutable),
        tags: fields.tags && JSON.stringify(fields.tags),
        attributes: storedAttributes(fields.attributes, project),
      });
    });
  }

  /** A domain takes its projects, users, groups and roles with it. */
  delete(caller: Caller, id: string): Promise<void> {
    return this.#directory.change(async (tx) => {
      const project = await this.#getToChange(tx, caller, id);
      await checkMayDelete(tx, project);
      await projects.delete(tx, project);
      if (kindOf(project) === 'domain') await deleteLostAccess(tx);
      tx.afterCommit(() => this.#directory.events.emit('projectDeleted'));
    });
  }

  async checkTag(caller: Caller, id: string, tag: string): Promise<void> {
    checkTagged(tagsOf(await this.show(caller, id)), tag);
  }

  addTag(caller: Caller, id: string, tag: string): Promise<void> {
    return this.#retag(caller, id, (tags) => [...new Set([...tags, tag])]);
  }

  removeTag(caller: Caller, id: string, tag: string): Promise<void> {
    return this.#retag(caller, id, (tags) => {
      checkTagged(tags, tag);
      return tags.filter((other) => other !== tag);
    });
  }

  #retag(caller: Caller, id: string, edit: (tags: string[]) => string[]): Promise<void> {
    return this.#directory.change(async (tx) => {
      const project = await this.#getToChange(tx, caller, id);
      checkMutable(project);
      const tags = edit(tagsOf(project));
      if (tags.length > MAX_TAGS) throw invalidField('tags', `A project has at most ${MAX_TAGS}.`);
      await projects.update(tx, project, { tags: JSON.stringify(tags) });
    });
  }

  #get(reader: Reader, id: string): Promise<Project> {
    return this.#kind === 'domain' ? getOfKind(reader, 'domain', id) : projects.get(reader, id);
  }

  async #getToChange(reader: Reader, caller: Caller, id: string): Promise<Project> {
    const project = await this.#get(reader, id);
    authorize(caller, policy[kindOf(project)].write);
    return project;
  }
}

function checkTagged(tags: readonly string[], tag: string): void {
  if (!tags.includes(tag)) throw notFound(`Could not find project tag: ${tag}.`);
}
