import { parseMac } from '../../network/index.ts';
import { lockCalendar } from '../../placement/index.ts';
import { ApiError, badRequest, PendingChange, type Transaction } from '../../platform/index.ts';
import type { Baremetal } from '../context.ts';
import { editNode } from '../nodes/edit.ts';
import { createNode } from '../nodes/enrol.ts';
import { checkTrait } from '../nodes/fields.ts';
import { resourceClassOf } from '../nodes/ledger.ts';
import type { Node } from '../nodes/node.ts';
import { allNodes } from '../nodes/store.ts';
import { createPort, deletePort, editPort } from '../ports/ports.ts';
import { portRecords } from '../ports/store.ts';
import { rootDeviceOf } from '../ramdisk/root-device.ts';
import { lockKey } from '../records.ts';
import { Clashes } from './clashes.ts';
import { enrolIfDue } from './enrolling.ts';
import { MEASURED, type NodePlan, planNode } from './plan.ts';
import type { ImportOutcome, ImportProblem, WantedNic, WantedNode } from './wire.ts';
import { inWordsOfFile } from './wording.ts';

export interface ImportOptions {
  readonly dryRun: boolean;
  /** Also the nodes that have a MAC. */
  readonly inspect: boolean;
  readonly reservable: boolean;
}

export interface ImportResult {
  readonly outcomes: readonly ImportOutcome[];
  readonly problems: readonly ImportProblem[];
}

/** Carries the result out of a transaction that must not commit. */
class RollBack extends Error {
  readonly result: ImportResult;

  constructor(result: ImportResult) {
    super('The import was rolled back.');
    this.result = result;
  }
}

/** `GPU` and `gpu` are one class to the ledger and two to an allocation, so the first spelling stands for all. */
function withClassesAlike(rack: readonly WantedNode[], enrolled: readonly Node[]): WantedNode[] {
  const names = [...enrolled, ...rack].flatMap((node) => node.resource_class ?? []);
  const spellings = new Map(names.toReversed().map((name) => [resourceClassOf(name), name]));
  return rack.map((node) => {
    if (node.resource_class === undefined) return node;
    return { ...node, resource_class: spellings.get(resourceClassOf(node.resource_class)) };
  });
}

/** One pass over a rack. It goes on after a refusal, so that every problem is told at once. */
class RackImport {
  readonly #bm: Baremetal;
  readonly #tx: Transaction;
  readonly #clashes = new Clashes();
  readonly #problems: ImportProblem[] = [];
  /** The lines whose nodes are not as the file wants them, which makes further refusals mere consequences. */
  readonly #spoiled = new Set<number>();

  constructor(bm: Baremetal, tx: Transaction) {
    this.#bm = bm;
    this.#tx = tx;
  }

  async run(rack: readonly WantedNode[], options: ImportOptions): Promise<ImportResult> {
    if (options.reservable) await lockCalendar(this.#tx, 'exclusive');
    // No row stands for a BMC, so imports take turns to keep two nodes off one.
    await lockKey(this.#tx, 'nodes', 'import', 'all');
    const enrolled = await allNodes(this.#tx);
    const plans = await this.#plan(rack, enrolled);
    this.#clashes.addEnrolled(enrolled, await portRecords.all(this.#tx, {}), plans);
    for (const plan of plans) this.#findClashes(plan);

    // A MAC may be on its way to a node further up.
    for (const { wanted, before, ports } of plans) {
      for (const port of ports.removed) {
        if (before) await this.#attempt(wanted, () => deletePort(this.#tx, before, port));
      }
    }
    const outcomes: ImportOutcome[] = [];
    for (const plan of plans) {
      const outcome = await this.#attempt(plan.wanted, () => this.#apply(plan, options));
      if (outcome) outcomes.push(outcome);
    }
    return { outcomes, problems: this.#problems };
  }

  async #plan(rack: readonly WantedNode[], enrolled: readonly Node[]): Promise<NodePlan[]> {
    const byName = new Map(enrolled.map((node) => [node.name, node]));
    const byLowerName = new Map(enrolled.map((node) => [node.name?.toLowerCase(), node]));
    const plans: NodePlan[] = [];
    for (const typed of withClassesAlike(rack, enrolled)) {
      const wanted = await this.#withValidLists(typed);
      const repeat = this.#clashes.claimName(wanted.name, `on line ${wanted.line}`);
      this.#note(wanted, repeat);
      if (repeat) continue;
      const known = byName.get(wanted.name) ?? byLowerName.get(wanted.name.toLowerCase());
      const before = known && (await this.#bm.nodes.lock(this.#tx, known.id));
      if (before && before.name !== wanted.name) {
        this.#note(
          wanted,
          `The name differs only in letter case from that of the enrolled node ${before.name}.`,
        );
      }
      const ports = before ? await portRecords.all(this.#tx, { node_id: before.id }) : [];
      const plan = await this.#attempt(wanted, () => planNode(this.#bm, wanted, before, ports));
      if (plan) plans.push(plan);
    }
    return plans;
  }

  /** Without the traits and MACs that are bad, each of which is a problem of its own. */
  async #withValidLists(wanted: WantedNode): Promise<WantedNode> {
    const nics: WantedNic[] = [];
    const traits: string[] = [];
    for (const nic of wanted.nics ?? []) {
      await this.#attempt(wanted, () => nics.push({ ...nic, mac: parseMac(nic.mac, 'MAC') }));
    }
    for (const trait of wanted.traits ?? []) {
      await this.#attempt(wanted, () => {
        checkTrait(trait);
        traits.push(trait);
      });
    }
    return { ...wanted, nics, traits: wanted.traits && traits };
  }

  #findClashes({ wanted, fields }: NodePlan): void {
    const holder = `on line ${wanted.line}`;
    this.#note(wanted, this.#clashes.claimBmc(fields.driver, fields.driver_info, holder));
    for (const nic of wanted.nics ?? []) {
      for (const clash of this.#clashes.claimNic(nic, holder)) this.#note(wanted, clash);
    }
  }

  async #apply(plan: NodePlan, { inspect, reservable }: ImportOptions): Promise<ImportOutcome | undefined> {
    const [bm, tx] = [this.#bm, this.#tx];
    const { wanted, before, fields, ports } = plan;
    const node = before
      ? await editNode(bm, tx, before, fields)
      : await createNode(bm, tx, { ...fields, name: wanted.name });
    if (wanted.properties?.root_device) await this.#attempt(wanted, () => rootDeviceOf(node));
    if (!wanted.partial) bm.hardware.bmcOf(node);
    if (wanted.partial || this.#spoiled.has(wanted.line)) return undefined;

    for (const { port, change } of ports.edited) await editPort(bm, tx, node, port, change);
    for (const port of ports.added) await createPort(bm, tx, node, port);
    const isNewOffer = reservable && !bm.placement.holds.isReservable(node.id);
    if (isNewOffer) await bm.nodes.offered.run(tx, node);
    const enrolling = await enrolIfDue(bm, tx, node, inspect);
    return {
      id: node.id,
      name: wanted.name,
      resource_class: node.resource_class,
      properties: Object.fromEntries(MEASURED.map((key) => [key, node.properties[key]])),
      is_new: before === undefined,
      changes: [...plan.changes.map(({ what }) => what), ...(before && isNewOffer ? ['reservable'] : [])],
      reservable: bm.placement.holds.isReservable(node.id),
      ...enrolling,
      notes: [...plan.notes, ...enrolling.notes],
    };
  }

  async #attempt<Result>(
    wanted: WantedNode,
    work: () => Result | Promise<Result>,
  ): Promise<Result | undefined> {
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      this.#note(wanted, inWordsOfFile(error.message));
      return undefined;
    }
  }

  #note({ line }: WantedNode, message: string | undefined): void {
    if (message === undefined) return;
    this.#problems.push({ line, message });
    this.#spoiled.add(line);
  }
}

/** All or nothing. A dry run does the same work, and takes it back. */
export async function importRack(
  bm: Baremetal,
  rack: readonly WantedNode[],
  options: ImportOptions,
): Promise<ImportResult> {
  const { dryRun } = options;
  if (!dryRun && rack.some(({ partial }) => partial))
    throw badRequest('Only a dry run takes a partial node.');
  try {
    return await bm.db.write(async (tx) => {
      const result = await new RackImport(bm, tx).run(rack, options);
      if (dryRun || result.problems.length > 0) throw new RollBack(result);
      return result;
    });
  } catch (error) {
    if (!(error instanceof RollBack)) throw error;
    PendingChange.take()?.drop();
    return error.result;
  }
}
