import type { Project } from '../schema.ts';
import { optionsView, View } from '../wire.ts';
import { kindOf } from './store.ts';
import { tagsOf } from './tags.ts';

/** Ids as keys, each holding the ids one step further away, or null. */
type IdTree = { [id: string]: IdTree } | null;

function sharedFields(row: Project): object {
  return { name: row.name, enabled: Boolean(row.enabled), tags: tagsOf(row), options: optionsView(row) };
}

export const domainView = new View<Project>('domain', sharedFields);

export const projectView = new View<Project>('project', (row) => ({
  ...sharedFields(row),
  domain_id: row.domain_id,
  parent_id: row.parent_id,
  is_domain: kindOf(row) === 'domain',
}));

export function parentsView([nearest, ...further]: readonly Project[]): IdTree {
  return nearest ? { [nearest.id]: parentsView(further) } : null;
}

export function subtreeView(id: string, descendants: readonly Project[]): IdTree {
  const children = descendants.filter((row) => row.parent_id === id);
  if (children.length === 0) return null;
  return Object.fromEntries(children.map((child) => [child.id, subtreeView(child.id, descendants)]));
}
