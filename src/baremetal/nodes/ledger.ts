import { inventoryOf, LEFTOVER, type Placement, type Tenure } from '../../placement/index.ts';
import { conflict, type Transaction } from '../../platform/index.ts';
import { OCCUPIED_STATES } from '../provision/states.ts';
import { labelOf, type Node } from './node.ts';
import { isReady } from './standing.ts';

const NOBODY = '00000000-0000-0000-0000-000000000000';

/** Whom the ledger counts a claim to. */
export interface Claimant {
  readonly projectId: string | undefined;
  readonly userId: string;
  /** Without one, the claim is on the hold that has the node, if any has. */
  readonly tenure?: Tenure | null | undefined;
}

/** All that the ledger knows of a node. */
interface Entry {
  readonly resourceClass: string | null;
  readonly consumerId: string | null;
  readonly reserved: number;
}

const NO_ENTRY: Entry = { resourceClass: null, consumerId: null, reserved: 0 };

/** The ledger's name for a node's resource class, as Nova spells it. */
export function resourceClassOf(name: string): string {
  return `CUSTOM_${name.replace(/[^A-Za-z0-9]+/g, '_').toUpperCase()}`;
}

/** A node that is deployed with no instance holds its own unit. One that nobody holds is reserved until it is ready. */
function entryOf(node: Node | undefined): Entry {
  if (!node?.resource_class) return NO_ENTRY;
  const consumerId = node.instance_uuid ?? (OCCUPIED_STATES.has(node.provision_state) ? node.id : null);
  const reserved = consumerId === null && !isReady(node) ? 1 : 0;
  return { resourceClass: resourceClassOf(node.resource_class), consumerId, reserved };
}

async function writeInventory(
  { providers }: Placement,
  tx: Transaction,
  nodeId: string,
  { resourceClass, reserved }: Entry,
): Promise<void> {
  await providers.editInventories(tx, nodeId, (inventories) => {
    inventories.clear();
    if (resourceClass !== null) inventories.set(resourceClass, inventoryOf(1, { reserved, maxUnit: 1 }));
  });
}

async function claim(
  { ledger, holds }: Placement,
  tx: Transaction,
  node: Node,
  { consumerId, resourceClass }: Entry,
  claimant: Partial<Claimant> | undefined,
): Promise<void> {
  if (consumerId === null || resourceClass === null) return;
  await tx.lock('consumer', consumerId);
  // A claim would replace what that consumer holds.
  if ((await ledger.heldBy(tx, consumerId)).length > 0) {
    throw conflict(
      `Instance ${consumerId} already holds other resources, so it cannot have node ${labelOf(node)}.`,
    );
  }
  const holding = {
    consumerId,
    projectId: claimant?.projectId ?? node.lessee ?? node.owner ?? NOBODY,
    userId: claimant?.userId ?? NOBODY,
    type: node.server_id === null ? 'NODE' : 'INSTANCE',
    tenure: claimant?.tenure === undefined ? holds.granteeOf(node.id) : claimant.tenure,
    allocations: [{ providerId: node.id, resourceClass, amount: 1 }],
  };
  const refusal = await ledger.replace(tx, 'berth', [holding]);
  if (refusal?.kind === 'reservable') {
    throw conflict(
      `Node ${labelOf(node)} is reservable, so it is used only through a lease that is running.`,
    );
  }
  if (refusal) throw conflict(`Node ${labelOf(node)} is claimed by another consumer in Placement.`);
}

/** The one place where a node's provider, inventory, traits and claim are made to follow its row. */
export async function settleLedger(
  placement: Placement,
  tx: Transaction,
  before: Node | undefined,
  after: Node,
  claimant: Claimant | undefined,
): Promise<void> {
  const { providers, ledger } = placement;
  const [was, is] = [entryOf(before), entryOf(after)];
  const isNewClass = was.resourceClass !== is.resourceClass;
  const isNewClaim = isNewClass || was.consumerId !== is.consumerId;
  const hasNewTraits = (before?.traits ?? []).join() !== after.traits.join();

  if (hasNewTraits) await providers.defineTraits(tx, after.traits);
  if (isNewClass && is.resourceClass !== null) await providers.prepare(tx, [], [is.resourceClass]);
  if (!before) await providers.create(tx, 'berth', { id: after.id, name: after.id });
  if (hasNewTraits) await providers.setTraits(tx, after.id, after.traits);
  if (isNewClaim && was.consumerId !== null) await ledger.release(tx, 'berth', [was.consumerId]);
  if (isNewClass || was.reserved !== is.reserved) await writeInventory(placement, tx, after.id, is);
  if (!isNewClaim) return;
  // A tenant's lease may have ended, and its node must still be cleared.
  const isLeftover = was.consumerId !== null || after.provision_state === 'deleting';
  await claim(placement, tx, after, is, isLeftover ? { ...claimant, tenure: LEFTOVER } : claimant);
}

export async function leaveLedger(
  { providers, ledger }: Placement,
  tx: Transaction,
  node: Node,
): Promise<void> {
  const { consumerId } = entryOf(node);
  if (consumerId !== null) await ledger.release(tx, 'berth', [consumerId]);
  await providers.delete(tx, 'berth', node.id);
}
