import { messageOf, sleep } from '../../platform/index.ts';
import type { Power } from '../bmc/bmc.ts';
import type { Baremetal } from '../context.ts';
import type { Node, NodeChange } from '../nodes/node.ts';
import { isBusy } from '../nodes/standing.ts';
import { findNode } from '../nodes/store.ts';
import { sql } from '../schema.ts';

const USUAL_INTERVAL_MS = 60_000;
const MISSES_UNTIL_MAINTENANCE = 3;
/** A round takes this share of the interval, so that a rack's checks do not all start at once. */
const SPREAD = 0.5;

/** An operator's maintenance means hands off. Berth's own ends when the BMC answers again. */
function isWatched(node: Node): boolean {
  const isLeftAlone = node.maintenance && node.fault !== 'power failure' && node.server_id === null;
  return node.provision_state !== 'enroll' && !isBusy(node) && !isLeftAlone;
}

function changeForReading(node: Node, reading: Power): NodeChange | undefined {
  if (node.fault === 'power failure') {
    return {
      power_state: reading,
      maintenance: false,
      maintenance_reason: null,
      fault: null,
      last_error: null,
    };
  }
  return reading === node.power_state ? undefined : { power_state: reading };
}

function changeForSilence(node: Node, cause: string): NodeChange | undefined {
  if (node.maintenance) return undefined;
  const reason = `The BMC failed ${MISSES_UNTIL_MAINTENANCE} power checks in a row: ${cause}`;
  return { maintenance: true, maintenance_reason: reason, fault: 'power failure', last_error: reason };
}

/** Finds what was done at the machines. Each node is checked by itself, so a silent BMC delays no other. */
export class PowerWatch {
  readonly #bm: Baremetal;
  readonly #stopping = new AbortController();
  readonly #checks = new Map<
    string,
    { readonly ended: Promise<void>; readonly controller: AbortController }
  >();
  readonly #misses = new Map<string, number>();
  #watching: Promise<void> | undefined;

  constructor(bm: Baremetal) {
    this.#bm = bm;
    bm.nodes.removing.register(async (tx, { id }) => tx.afterCommit(() => this.#misses.delete(id)));
  }

  start(): void {
    this.#watching = this.#watch();
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    await this.#watching;
    const checks = [...this.#checks.values()];
    for (const { controller } of checks) controller.abort();
    await Promise.all(checks.map(({ ended }) => ended));
  }

  async #watch(): Promise<void> {
    const { clock, log, settings } = this.#bm;
    const intervalMs = settings.powerCheckMs ?? USUAL_INTERVAL_MS;
    while (!this.#stopping.signal.aborted) {
      const next = sleep(clock, intervalMs, this.#stopping.signal);
      await this.#round(intervalMs * SPREAD).catch((error) => log.warn({ err: error }, 'Cannot list nodes'));
      await next;
    }
  }

  async #round(durationMs: number): Promise<void> {
    const { db, clock, log } = this.#bm;
    const nodes = await db.read((reader) => {
      return sql(reader).selectFrom('nodes').select('id').where('driver', '!=', 'fake-hardware').execute();
    });
    for (const [position, { id }] of nodes.entries()) {
      if (this.#checks.has(id)) continue;
      const controller = new AbortController();
      const ended = sleep(clock, (durationMs * position) / nodes.length, controller.signal)
        .then(() => this.#check(id, controller.signal))
        .catch((error) => log.warn({ err: error, node: id }, 'Cannot check the power of a node'))
        .finally(() => this.#checks.delete(id));
      this.#checks.set(id, { ended, controller });
    }
  }

  async #check(id: string, signal: AbortSignal): Promise<void> {
    if (signal.aborted) return;
    const seen = await this.#bm.db.read((reader) => findNode(reader, id));
    if (!seen || !isWatched(seen)) return;
    let reading: Power;
    try {
      reading = await this.#bm.hardware.bmcOf(seen).readPower(signal);
    } catch (error) {
      const misses = (this.#misses.get(id) ?? 0) + 1;
      this.#misses.set(id, misses);
      if (misses < MISSES_UNTIL_MAINTENANCE || signal.aborted) return;
      return this.#record(seen, (node) => changeForSilence(node, messageOf(error)));
    }
    this.#misses.delete(id);
    await this.#record(seen, (node) => changeForReading(node, reading));
  }

  /** What was asked or learnt since the check began is newer than its result. */
  async #record(seen: Node, changeFor: (node: Node) => NodeChange | undefined): Promise<void> {
    const { db, nodes, log, powerSwitch } = this.#bm;
    if (!changeFor(seen)) return;
    await db.write(async (tx) => {
      const node = await nodes.lock(tx, seen.id);
      const change = node?.power_epoch === seen.power_epoch && changeFor(node);
      if (!node || !change) return;
      await nodes.save(tx, node, change);
      if (change.power_state === 'power on') tx.afterCommit(() => powerSwitch.noteOn(node.id));
      tx.afterCommit(() => log.info({ node: node.id, ...change }, 'A power check changed a node'));
    });
  }
}
