import { type ImportOutcome, resourceClassOf } from '../../baremetal/index.ts';
import { groupBy } from '../../platform/index.ts';
import { counted } from '../text.ts';

/** The nodes of the file that share a resource class. */
export interface NodeClass {
  readonly name: string;
  readonly members: readonly ImportOutcome[];
}

export function classesOf(outcomes: readonly ImportOutcome[]): NodeClass[] {
  const classed = outcomes.filter((outcome) => outcome.resource_class !== null);
  const groups = groupBy(classed, (outcome) => resourceClassOf(outcome.resource_class ?? ''));
  return [...groups.values()].map((members) => ({ name: members[0]?.resource_class ?? '', members }));
}

function leastOf({ members }: NodeClass, property: string): number | undefined {
  const sizes = members
    .map(({ properties }) => Math.floor(Number(properties[property])))
    .filter((size) => size >= 1);
  return sizes.length > 0 ? Math.min(...sizes) : undefined;
}

/** What every node of the class has at least. The compute API takes no flavor without a processor and memory. */
export function sizesOf(nodeClass: NodeClass): { vcpus: number; ram: number; disk: number } {
  return {
    vcpus: leastOf(nodeClass, 'cpus') ?? 1,
    ram: leastOf(nodeClass, 'memory_mb') ?? 1,
    disk: leastOf(nodeClass, 'local_gb') ?? 0,
  };
}

export function isSized(nodeClass: NodeClass): boolean {
  return leastOf(nodeClass, 'cpus') !== undefined && leastOf(nodeClass, 'memory_mb') !== undefined;
}

export function isInspected({ members }: NodeClass): boolean {
  return members.some(({ inspected }) => inspected);
}

export function describeFlavor(nodeClass: NodeClass): string {
  const { vcpus, ram, disk } = sizesOf(nodeClass);
  const sizes = `${counted(vcpus, 'CPU')}, ${ram} MB of memory, ${disk} GB of disk`;
  const doubt = isSized(nodeClass) ? '' : ', as the sizes of its nodes are not known';
  return `the flavor ${nodeClass.name} (${sizes}${doubt})`;
}
