import type { Shortfall } from '../../placement/index.ts';
import { groupBy } from '../../platform/index.ts';
import { counted } from '../../portable/index.ts';
import { isSlotClass } from '../bookings/tenure.ts';
import type { Failure } from '../servers/history.ts';
import type { ServerNeeds } from './needs.ts';

/** Clients match this sentence. */
const NO_VALID_HOST = 'No valid host was found.';
const MOST_HOSTS_NAMED = 20;

const SINGULARS = new Map([
  ['are', 'is'],
  ['have', 'has'],
  ['lack', 'lacks'],
]);

export interface Reason {
  /** As it would follow "3 hosts". It names no host. */
  readonly phrase: string;
  /** How much the host has of what it lacks. */
  readonly free?: { readonly amount: number; readonly text: string };
}

export interface Rejection extends Reason {
  readonly host: { readonly name: string };
}

function sizeOf(resourceClass: string, amount: number): string {
  if (resourceClass === 'DISK_GB') return `${amount} GiB`;
  if (resourceClass !== 'MEMORY_MB') return String(amount);
  // Halves and quarters are exact. Anything rounded could make too little look like enough.
  return amount >= 1024 && amount % 256 === 0 ? `${amount / 1024} GiB` : `${amount} MiB`;
}

function quantityOf(resourceClass: string, amount: number): string {
  const size = sizeOf(resourceClass, amount);
  if (resourceClass === 'MEMORY_MB') return `${size} of memory`;
  if (resourceClass === 'DISK_GB') return `${size} of disk`;
  if (resourceClass === 'VCPU') return amount === 1 ? '1 vCPU' : `${size} vCPUs`;
  return `${size} ${resourceClass}`;
}

function unitLimitOf({ resourceClass, amount, limits }: Extract<Shortfall, { kind: 'units' }>): string {
  if (amount > limits.maxUnit) return `at most ${sizeOf(resourceClass, limits.maxUnit)}`;
  if (amount < limits.minUnit) return `at least ${sizeOf(resourceClass, limits.minUnit)}`;
  return `only in steps of ${sizeOf(resourceClass, limits.stepSize)}`;
}

export function reasonFor(shortfall: Shortfall, { devices }: Pick<ServerNeeds, 'devices'>): Reason {
  switch (shortfall.kind) {
    case 'missing-trait':
      return { phrase: `lack the trait ${shortfall.names.join(' or ')}` };
    case 'forbidden-trait':
      return { phrase: `have the forbidden trait ${shortfall.name}` };
    case 'room': {
      const { resourceClass, amount, free } = shortfall;
      if (isSlotClass(resourceClass)) return { phrase: "have none of the reservation's instances left" };
      const isDevice = devices.some((device) => device.resources.has(resourceClass));
      const wanted = isDevice
        ? `${counted(amount, 'PCI device')} of class ${resourceClass}`
        : quantityOf(resourceClass, amount);
      return { phrase: `lack ${wanted}`, free: { amount: free, text: sizeOf(resourceClass, free) } };
    }
    case 'units': {
      const wanted = quantityOf(shortfall.resourceClass, shortfall.amount);
      return { phrase: `cannot give one server ${wanted} (${unitLimitOf(shortfall)})` };
    }
    case 'combination':
      return { phrase: "cannot meet all of the flavor's request groups at once" };
  }
}

function agreeing(phrase: string, count: number): string {
  return count === 1 ? phrase.replace(/^\w+/, (verb) => SINGULARS.get(verb) ?? verb) : phrase;
}

function countOf(phrase: string, alike: readonly Rejection[]): string {
  const [most] = alike.flatMap(({ free }) => free ?? []).sort((a, b) => b.amount - a.amount);
  return `${alike.length} ${agreeing(phrase, alike.length)}${most ? ` (most free: ${most.text})` : ''}`;
}

/** The hosts that came nearest go first. */
function namesOf(phrase: string, alike: readonly Rejection[]): string {
  const nearest = alike.toSorted((a, b) => (b.free?.amount ?? 0) - (a.free?.amount ?? 0));
  const names = nearest.slice(0, MOST_HOSTS_NAMED).map(({ host, free }) => {
    return free ? `${host.name} (${free.text} free)` : host.name;
  });
  const others = alike.length > names.length ? ` and ${alike.length - names.length} more` : '';
  return `${names.join(', ')}${others} ${agreeing(phrase, alike.length)}`;
}

/** Each host counts once. The commonest reason comes first. */
export function refusalOf(rejections: readonly Rejection[], noun = 'host'): Failure {
  if (rejections.length === 0) return { message: `${NO_VALID_HOST} There are no ${noun}s.` };
  const reasons = [...groupBy(rejections, ({ phrase }) => phrase)].sort(
    ([, a], [, b]) => b.length - a.length,
  );
  const hosts = counted(rejections.length, noun);
  const counts = reasons.map(([phrase, alike]) => countOf(phrase, alike));
  return {
    message: `${NO_VALID_HOST} ${hosts}: ${counts.join(', ')}.`,
    details: reasons.map(([phrase, alike]) => namesOf(phrase, alike)).join('\n'),
  };
}
