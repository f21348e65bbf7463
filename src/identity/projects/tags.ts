import type { Project } from '../schema.ts';

export const MAX_TAGS = 80;

export interface TagFilter {
  readonly all?: readonly string[] | undefined;
  readonly any?: readonly string[] | undefined;
  readonly notAll?: readonly string[] | undefined;
  readonly notAny?: readonly string[] | undefined;
}

export function tagsOf(project: Project): string[] {
  return JSON.parse(project.tags);
}

export function matchesTags(project: Project, { all, any, notAll, notAny }: TagFilter): boolean {
  const tags = tagsOf(project);
  const has = (tag: string): boolean => tags.includes(tag);
  if (all && !all.every(has)) return false;
  if (any && !any.some(has)) return false;
  return !notAll?.every(has) && !notAny?.some(has);
}
