import { counted } from '../../../src/portable/index.ts';
import { call, messageOf, Refusal } from '../api/http.ts';
import type { LeasedMachine, LeaseUse } from '../api/reservation.ts';
import { byName } from '../ui/format.ts';
import type { Boot } from './boot-fields.tsx';

/** The servers that one request makes. */
export interface Batch {
  readonly count: number;
  readonly hints: object;
  /** A reservation of instances has a flavor of its own. */
  readonly flavorId?: string;
}

export interface Wish extends Boot {
  readonly flavorId: string;
  readonly batches: readonly Batch[];
}

export interface Verdict {
  readonly fits: boolean;
  readonly message: string;
}

/** One entry for each server that the machine still lacks. */
export function emptySeats({ machines, servers }: LeaseUse): LeasedMachine[] {
  const inOrder = machines.filter(({ ready }) => ready).sort((a, b) => byName(a.name, b.name));
  const unseated = new Map<string | null, number>();
  for (const { machine } of servers) unseated.set(machine, (unseated.get(machine) ?? 0) + 1);
  return inOrder.flatMap((machine) => {
    const [seats, waiting] = [machine.instances ?? 1, unseated.get(machine.name) ?? 0];
    const taken = Math.min(seats, waiting);
    unseated.set(machine.name, waiting - taken);
    return Array.from({ length: seats - taken }, () => machine);
  });
}

/** A request names one reservation, and a lease may have many. Empty machines are filled first. */
export function batchesOn(use: LeaseUse, count: number): Batch[] {
  const empty = emptySeats(use);
  const sharable = use.machines.filter(({ kind, instances }) => kind === 'host' && instances === null);
  const others = sharable.length > 0 ? sharable : use.machines;
  const batches = new Map<string, Batch>();
  for (let index = 0; index < count; index++) {
    const machine = empty[index] ?? others[(index - empty.length) % others.length];
    if (!machine) break;
    const { reservation_id: id, instances } = machine;
    const flavorId = instances === null ? undefined : id;
    batches.set(id, { count: (batches.get(id)?.count ?? 0) + 1, hints: { reservation: id }, flavorId });
  }
  return [...batches.values()];
}

function bodyOf(wish: Wish, batch: Batch, fields: object): object {
  const server = {
    imageRef: wish.imageId,
    flavorRef: batch.flavorId ?? wish.flavorId,
    networks: wish.networkId ? [{ uuid: wish.networkId }] : 'none',
    key_name: wish.keyName || undefined,
    security_groups: wish.securityGroupId ? [{ name: wish.securityGroupId }] : undefined,
    min_count: batch.count,
    max_count: batch.count,
    ...fields,
  };
  return { server, 'os:scheduler_hints': batch.hints };
}

async function tryBatch(wish: Wish, batch: Batch): Promise<Verdict> {
  try {
    return await call('POST', '/berth/v1/servers/dry-run', bodyOf(wish, batch, { name: 'dry-run' }));
  } catch (error) {
    if (error instanceof Refusal && error.status < 500) return { fits: false, message: error.message };
    throw error;
  }
}

export async function dryRun(wish: Wish, batches = wish.batches): Promise<Verdict> {
  if (batches.length === 0) return { fits: false, message: 'The lease has no machine now.' };
  for (const batch of batches) {
    const verdict = await tryBatch(wish, batch);
    if (!verdict.fits) return verdict;
  }
  return { fits: true, message: 'Fits' };
}

function base64Of(text: string): string {
  return btoa(Array.from(new TextEncoder().encode(text), (byte) => String.fromCharCode(byte)).join(''));
}

/** Tried first, as a create that does not fit is accepted all the same, and leaves servers in ERROR. */
export async function launch(wish: Wish, name: string, userData: string): Promise<void> {
  const verdict = await dryRun(wish);
  if (!verdict.fits) throw new Error(verdict.message);
  let made = 0;
  for (const [index, batch] of wish.batches.entries()) {
    const fields = {
      name: wish.batches.length > 1 ? `${name}-${index + 1}` : name,
      user_data: userData ? base64Of(userData) : undefined,
    };
    await call('POST', '/compute/v2.1/servers', bodyOf(wish, batch, fields)).catch((error) => {
      throw made === 0
        ? error
        : new Error(`After ${counted(made, 'server')}, the launch stopped. ${messageOf(error)}`);
    });
    made += batch.count;
  }
}
