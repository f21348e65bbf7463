import type { WantedNode } from '../../baremetal/index.ts';
import { canonicalUuid, Type } from '../../platform/index.ts';
import type { AdminCall } from '../client/berth-client.ts';
import { isRefusal } from '../client/http-client.ts';
import { expectShape } from '../client/reply-shape.ts';
import type { Problem } from '../tables/problems.ts';

const PATH = '/identity/v3/projects';
const PROJECT = Type.Object({ id: Type.String(), name: Type.String() });
const PROJECTS = Type.Object({ projects: Type.Array(PROJECT) });

type Project = Type.Static<typeof PROJECT>;

/** Nothing if the projects are another Keystone's. */
async function listProjects(call: AdminCall): Promise<Project[] | undefined> {
  try {
    return expectShape(PROJECTS, await call('GET', PATH), `GET ${PATH}`).projects;
  } catch (error) {
    if (isRefusal(error, 404)) return undefined;
    throw error;
  }
}

function idsFor(owner: string, projects: readonly Project[] | undefined): string[] {
  if (!projects) return canonicalUuid(owner) ? [owner] : [];
  const lower = owner.toLowerCase();
  return projects.filter(({ id, name }) => id === lower || name.toLowerCase() === lower).map(({ id }) => id);
}

/** People write a project's name, and a node needs its id. */
export async function withOwnerIds(
  call: AdminCall,
  nodes: readonly WantedNode[],
  problems: Problem[],
): Promise<readonly WantedNode[]> {
  if (nodes.every(({ owner }) => owner === undefined)) return nodes;
  const projects = await listProjects(call);
  const unknown = `The owner is not the ${projects ? 'name or id' : 'id'} of a project. For a mere note, use "property:owner".`;
  return nodes.map((node) => {
    if (node.owner === undefined) return node;
    const [id, ...others] = idsFor(node.owner, projects);
    if (id !== undefined && others.length === 0) return { ...node, owner: id };
    const message = id === undefined ? unknown : 'Several projects have the name of the owner. Give its id.';
    problems.push({ line: node.line, message });
    return { ...node, owner: undefined };
  });
}
