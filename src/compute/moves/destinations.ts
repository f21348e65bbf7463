import type { Host } from '../../fleet/index.ts';
import { type ApiError, badRequest } from '../../platform/index.ts';
import type { Compute } from '../context.ts';
import type { MoveKind } from './tables.ts';

const FEATURES_NAMED = 5;

export function requireHostNamed(
  { fleet }: Compute,
  name: string,
  refuse: (message: string) => ApiError = badRequest,
): Host {
  const host = fleet.directory.byName(name);
  if (!host) throw refuse(`Compute host ${name} could not be found.`);
  return host;
}

/** A running guest may already be using anything that the source's processor offers. */
function processorObstacle({ report: source }: Host, { report: destination }: Host): string | undefined {
  if (source.cpu.vendor !== destination.cpu.vendor) return 'have a processor of another vendor';
  if (source.hypervisor.accelerator !== destination.hypervisor.accelerator) return 'have another accelerator';
  const offered = new Set(destination.cpu.features);
  const missing = source.cpu.features?.filter((feature) => !offered.has(feature)) ?? [];
  if (missing.length === 0) return undefined;
  const more = missing.length > FEATURES_NAMED ? ` and ${missing.length - FEATURES_NAMED} more` : '';
  return `lack the CPU features ${missing.slice(0, FEATURES_NAMED).join(', ')}${more}`;
}

/** Why a guest cannot make this kind of move between two hosts, in the scheduler's words. */
export function moveObstacle(kind: MoveKind, source: Host, destination: Host): string | undefined {
  if (destination.id === source.id) return 'are where the server is now';
  if (source.report.cpu.architecture !== destination.report.cpu.architecture)
    return 'have another architecture';
  if (kind === 'evacuation') return undefined;
  if (source.report.hypervisor.type !== destination.report.hypervisor.type) return 'have another hypervisor';
  return kind === 'live-migration' ? processorObstacle(source, destination) : undefined;
}
