import { counted } from '../../../src/portable/index.ts';
import { call, messageOf, Refusal } from '../api/http.ts';
import type { Boot } from './boot-fields.tsx';

/** The servers that one request makes. */
export interface Batch {
  readonly count: number;
  readonly hints: object;
}

export interface Wish extends Boot {
  readonly flavorId: string;
  readonly batches: readonly Batch[];
}

export interface Verdict {
  readonly fits: boolean;
  readonly message: string;
}

function bodyOf(wish: Wish, batch: Batch, fields: object): object {
  const server = {
    imageRef: wish.imageId,
    flavorRef: wish.flavorId,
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

/** `name-1` and on, without those that the lease's servers have. */
function* numbered(name: string, taken: readonly string[]): Generator<string, never> {
  for (let number = 1; ; number++) {
    const candidate = `${name}-${number}`;
    if (!taken.some((each) => `${each}-`.startsWith(`${candidate}-`))) yield candidate;
  }
}

interface Naming {
  readonly name: string;
  readonly taken: readonly string[];
}

/** Tried first, as a create that does not fit is accepted all the same, and leaves servers in ERROR. */
export async function launch(wish: Wish, { name, taken }: Naming, userData: string): Promise<void> {
  const verdict = await dryRun(wish);
  if (!verdict.fits) throw new Error(verdict.message);
  let made = 0;
  const names = numbered(name, taken);
  for (const batch of wish.batches) {
    const fields = {
      name: wish.batches.length > 1 ? names.next().value : name,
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
