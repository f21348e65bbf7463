import { randomUUID } from 'node:crypto';
import type { Placement } from '../../placement/index.ts';
import { conflict, Hook, type Platform, type Transaction } from '../../platform/index.ts';
import type { ReservationNamed } from '../allocations/reserved.ts';
import type { PowerOrder } from '../power/power.ts';
import { type DriverName, defaultInterfaces } from './hardware-types.ts';
import { type Claimant, leaveLedger, settleLedger } from './ledger.ts';
import type { Node, NodeChange } from './node.ts';
import { Secrets } from './secrets.ts';
import * as store from './store.ts';

export { isBusy, isReady, refuseIfBusy } from './standing.ts';

export interface NodeChanged {
  readonly before: Node;
  readonly after: Node;
}

export type NewNode = NodeChange & { readonly id?: string | undefined; readonly driver: DriverName };

/** A reading of the power that began before a change to one of these says nothing of the node now. */
const OUTDATES_READINGS = ['power_state', 'target_power_state', 'provision_state', 'driver', 'driver_info'];

const BLANK = {
  name: null,
  description: null,
  chassis_id: null,
  driver_info: {},
  secrets: null,
  properties: {},
  extra: {},
  resource_class: null,
  traits: [],
  conductor_group: '',
  owner: null,
  lessee: null,
  instance_uuid: null,
  instance_info: {},
  server_id: null,
  allocation_id: null,
  deployment: null,
  power_state: null,
  target_power_state: null,
  power_epoch: 0,
  provision_state: 'enroll',
  target_provision_state: null,
  provision_updated_at: null,
  step: null,
  last_error: null,
  maintenance: false,
  maintenance_reason: null,
  fault: null,
  protected: false,
  protected_reason: null,
  retired: false,
  retired_reason: null,
  automated_clean: null,
  console_enabled: false,
  target_raid_config: {},
  inspection_started_at: null,
  inspection_finished_at: null,
  updated_at: null,
} as const;

function given(fields: NodeChange): NodeChange {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined));
}

/** Every change to a node. Each runs in the caller's transaction, and keeps the ledger in step. */
export class Nodes {
  /** Handlers have the node's lock, and do not change it. */
  readonly changed = new Hook<NodeChanged>();
  /** A power change is about to be stored. */
  readonly powerAsked = new Hook<{ readonly node: Node; readonly order: PowerOrder }>();
  /** A node is about to get the instance with this id, which is no server's. A handler may refuse. */
  readonly associating = new Hook<string>();
  readonly reservationNamed = new Hook<ReservationNamed>();
  /** An import wants the node to be reservable. A handler refuses, or sees to it. */
  readonly offered = new Hook<Node>();
  /** Before a node goes. */
  readonly removing = new Hook<Node>();
  readonly secrets: Secrets;
  readonly #platform: Platform;
  readonly #placement: Placement;

  constructor(platform: Platform, placement: Placement) {
    this.secrets = new Secrets(platform.dataDir);
    this.#platform = platform;
    this.#placement = placement;
  }

  /** What a node's transaction goes on to lock, among servers, networks and providers, depends on what it finds. */
  async lock(tx: Transaction, id: string): Promise<Node | undefined> {
    tx.relaxLockOrder();
    await tx.lock('node', id);
    return store.findNodeBy(tx, 'id', id);
  }

  /** The caller has checked that the id and the name are free. */
  async insert(tx: Transaction, fields: NewNode): Promise<Node> {
    const id = fields.id ?? randomUUID();
    tx.relaxLockOrder();
    await tx.lock('node', id);
    const node: Node = {
      ...BLANK,
      driver: fields.driver,
      interfaces: defaultInterfaces(fields.driver),
      ...given(fields),
      ...this.secrets.conceal({ id, secrets: null }, fields.driver_info ?? {}),
      id,
      created_at: this.#platform.clock.now(),
    };
    await this.#checkInstanceFree(tx, undefined, node);
    await store.insertNode(tx, node);
    await settleLedger(this.#placement, tx, undefined, node, undefined);
    return node;
  }

  /** `before` was read under its lock, and not saved since. A 409 if the ledger refuses the claim that follows. */
  async save(tx: Transaction, before: Node, change: NodeChange, claimant?: Claimant): Promise<Node> {
    const now = this.#platform.clock.now();
    const fields = given(change);
    const isNewState = (fields.provision_state ?? before.provision_state) !== before.provision_state;
    const written = {
      ...fields,
      ...(fields.driver_info && this.secrets.conceal(before, fields.driver_info)),
      ...(OUTDATES_READINGS.some((field) => field in fields) && { power_epoch: before.power_epoch + 1 }),
      ...(isNewState && { provision_updated_at: now }),
      updated_at: now,
    };
    const after = { ...before, ...written };
    await this.#checkInstanceFree(tx, before, after);
    await store.updateNode(tx, before.id, written);
    await settleLedger(this.#placement, tx, before, after, claimant);
    await this.changed.run(tx, { before, after });
    return after;
  }

  /** Its ports, port groups and allocation go with it. The caller has taken its VIFs off. */
  async remove(tx: Transaction, node: Node): Promise<void> {
    await this.removing.run(tx, node);
    await this.#platform.operations.cancel(tx, node.id);
    await store.deleteNode(tx, node.id);
    await leaveLedger(this.#placement, tx, node);
  }

  /** The ledger knows an instance by its id, so that must be nothing's that could claim under it later. */
  async checkUnknownId(tx: Transaction, id: string): Promise<void> {
    if (await store.findNodeBy(tx, 'id', id)) throw conflict(`The UUID ${id} is that of a node.`);
    await this.associating.run(tx, id);
  }

  async #checkInstanceFree(tx: Transaction, before: Node | undefined, after: Node): Promise<void> {
    const instance = after.instance_uuid;
    if (instance === null || instance === before?.instance_uuid) return;
    await tx.lock('node-name', instance);
    if (await store.findNodeBy(tx, 'instance_uuid', instance)) {
      throw conflict(
        `Instance ${instance} is already associated with a node, it cannot be associated with this other node ${after.id}`,
      );
    }
    if (after.server_id === null && instance !== after.id) await this.checkUnknownId(tx, instance);
  }
}
