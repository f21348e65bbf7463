import { forbidden, invalidField, type Reader } from '../../platform/index.ts';
import type { Project } from '../schema.ts';
import { kindOf, projects } from './store.ts';

/** Levels of projects below a domain. */
const MAX_DEPTH = 5;

/** Nearest first. The last is the domain. */
export async function ancestorsOf(reader: Reader, project: Project): Promise<Project[]> {
  if (project.parent_id === null) return [];
  const parent = await projects.get(reader, project.parent_id);
  return [parent, ...(await ancestorsOf(reader, parent))];
}

export async function descendantsOf(reader: Reader, project: Project): Promise<Project[]> {
  const domain = await projects.list(reader, { domain_id: project.domain_id ?? project.id });
  const below = (parent: Project): Project[] =>
    domain.filter((row) => row.parent_id === parent.id).flatMap((child) => [child, ...below(child)]);
  return below(project);
}

export async function checkMayHaveChild(reader: Reader, parent: Project): Promise<void> {
  if (!parent.enabled) throw invalidField('parent_id', `The ${kindOf(parent)} ${parent.id} is disabled.`);
  const ancestors = await ancestorsOf(reader, parent);
  if (ancestors.length >= MAX_DEPTH) throw forbidden(`Projects nest at most ${MAX_DEPTH} deep.`);
}

/** No project is enabled below a disabled one. A domain may be disabled whatever is in it. */
export async function checkMaySetEnabled(reader: Reader, project: Project, enabled: boolean): Promise<void> {
  if (kindOf(project) === 'domain' || enabled === Boolean(project.enabled)) return;
  if (enabled && (await ancestorsOf(reader, project)).some((ancestor) => !ancestor.enabled)) {
    throw forbidden(`Cannot enable project ${project.id} since it has disabled parents.`);
  }
  if (!enabled && (await projects.list(reader, { parent_id: project.id, enabled: 1 })).length > 0) {
    throw forbidden(`Cannot disable project ${project.id} since its subtree contains enabled projects.`);
  }
}
