import type { Host } from '../../fleet/index.ts';
import type { Allocation, Holding } from '../../placement/index.ts';
import { ApiError, type Transaction } from '../../platform/index.ts';
import type { Compute } from '../context.ts';
import type { Failure } from '../servers/history.ts';
import type { Server } from '../servers/store.ts';
import { type Choice, Chooser } from './chooser.ts';
import type { Target } from './destination.ts';

export type Placeable = Pick<Server, 'id' | 'project_id' | 'user_id' | 'flavor' | 'image'> &
  Partial<Pick<Server, 'pinned_zone' | 'hints' | 'group_id' | 'tenure'>>;

export interface Constraints {
  readonly target: Target | undefined;
  /** The caller's own reason to pass over a host, as it would follow "3 hosts", such as `have another hypervisor`. */
  readonly exclude?: (host: Host) => string | undefined;
  /** What the server's migration holds on the target. It counts as the server's own, and only the rest is claimed. */
  readonly credit?: readonly Allocation[];
  /** The `same_host` hint holds only for a build. */
  readonly isBuild?: boolean;
}

/** `allocations` are all that the server needs, with or without a credit. */
export type Placing = Choice | { readonly refusal: Failure };

function beyondCredit(allocations: readonly Allocation[], credit: readonly Allocation[]): Allocation[] {
  const increases = allocations.map(({ providerId, resourceClass, amount }) => {
    const held = credit.find(
      (each) => each.providerId === providerId && each.resourceClass === resourceClass,
    );
    return { providerId, resourceClass, amount: amount - (held?.amount ?? 0) };
  });
  return increases.filter(({ amount }) => amount > 0);
}

export function holdingOf(server: Placeable, allocations: readonly Allocation[]): Holding {
  const { id: consumerId, project_id: projectId, user_id: userId, tenure } = server;
  return { consumerId, projectId, userId, type: 'INSTANCE', tenure, allocations };
}

/** What a server asks for can lose its meaning after it is accepted, as when a device alias is removed. */
function asRefusal(error: unknown): Failure {
  if (!(error instanceof ApiError)) throw error;
  return { message: `No valid host was found. ${error.message}` };
}

/** Chooses a host that can bind the server's ports, and claims its resources for the server. The caller binds. */
export async function placeServer(
  compute: Compute,
  tx: Transaction,
  server: Placeable,
  constraints: Constraints,
): Promise<Placing> {
  const { credit } = constraints;
  const lostClaims = new Set<string>();
  const lostHostIds = new Set<string>();
  const exclude = (host: Host): string | undefined =>
    lostHostIds.has(host.id) ? 'lost the room to other requests' : constraints.exclude?.(host);
  const chooser = await Chooser.open(compute, tx, server, { ...constraints, exclude }).catch(asRefusal);
  if ('message' in chooser) return { refusal: chooser };

  for (let choice = chooser.choose(); choice; choice = chooser.choose()) {
    const { host, allocations } = choice;
    if (server.pinned_zone) {
      // A host changes its zone under this lock.
      await tx.lock('provider', host.providerId);
      if (!chooser.allows(host)) continue;
    }
    const holding = credit
      ? { ...holdingOf(server, beyondCredit(allocations, credit)), anyUnits: true }
      : holdingOf(server, allocations);
    if (!(await compute.placement.ledger.replace(tx, 'berth', [holding]))) return { host, allocations };

    // A refusal corrects the index, and the host may have another device. Only a repeat rules the host out.
    const claim = JSON.stringify(allocations);
    if (lostClaims.has(claim)) lostHostIds.add(host.id);
    lostClaims.add(claim);
  }
  return { refusal: chooser.refusal() };
}
