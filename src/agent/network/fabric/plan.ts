import type { Faults } from '../faults.ts';
import {
  disableIpv6,
  dropCommands,
  type Frames,
  type Link,
  type Links,
  listLinks,
  OWN_GROUP,
  runBatch,
} from '../links.ts';
import { stranger } from '../names.ts';

export interface WantedLink {
  readonly name: string;
  readonly mtu: number;
  /** The Linux bridge that it is a port of. */
  readonly master?: string;
  /** What must not get from it to the host's own IP stack. */
  readonly drop?: Frames;
}

/** The changes that bring some interfaces into shape, in stages, so that none comes up before it is sealed. */
export class Plan {
  /** Commands for `ip` that make and remove interfaces. */
  readonly shaping: string[] = [];
  readonly sealing: WantedLink[] = [];
  /** Commands for `ip` that let traffic flow. */
  readonly joining: string[] = [];
  readonly links: Links;
  /** Whether to renew the seals of interfaces that look right. */
  readonly #thorough: boolean;

  constructor(links: Links, thorough: boolean) {
    this.links = links;
    this.#thorough = thorough;
  }

  /** The agent's interface of this name. One that no longer fits is removed. */
  existing(name: string, fits: (link: Link) => boolean): Link | undefined {
    const link = this.links.get(name);
    if (link && link.group !== OWN_GROUP) throw stranger(name);
    if (!link || fits(link)) return link;
    this.remove(name);
    return undefined;
  }

  add(name: string, settings: string): void {
    this.shaping.push(`link add name ${name} group ${OWN_GROUP} ${settings}`);
  }

  remove(name: string): void {
    this.shaping.push(`link delete dev ${name}`);
  }

  /** `link` is undefined for an interface that this plan makes. */
  bringUp(link: Link | undefined, wanted: WantedLink, alias?: string): void {
    const { name, mtu, master } = wanted;
    const isJoined = master === undefined || link?.master === master;
    const isRight = link?.mtu === mtu && isJoined && link.flags.includes('UP');
    // Before the seal, as a rise past 1280 turns IPv6 back on.
    if (link?.mtu !== mtu) this.shaping.push(`link set dev ${name} mtu ${mtu}`);
    if (alias && link?.ifalias !== alias) this.shaping.push(`link set dev ${name} alias "${alias}"`);
    if (!isRight || this.#thorough) this.sealing.push(wanted);
    if (!isJoined) this.joining.push(`link set dev ${name} master ${master}`);
    if (!isRight) this.joining.push(`link set dev ${name} up`);
  }
}

async function carryOut(plans: readonly Plan[]): Promise<void> {
  const shaping = plans.flatMap((plan) => plan.shaping);
  const sealing = plans.flatMap((plan) => plan.sealing);
  const filters = sealing.flatMap(({ name, drop }) => (drop ? dropCommands(name, drop) : []));
  const joining = plans.flatMap((plan) => plan.joining);
  await runBatch('ip', shaping);
  await Promise.all(sealing.map(({ name }) => disableIpv6(name)));
  await runBatch('tc', filters);
  await runBatch('ip', joining);
}

/** Keeps a listing of the host's interfaces, and changes them. */
export class LinkEditor {
  #links: Links;
  readonly #thorough: boolean;

  static async open(thorough: boolean): Promise<LinkEditor> {
    return new LinkEditor(await listLinks(), thorough);
  }

  private constructor(links: Links, thorough: boolean) {
    this.#links = links;
    this.#thorough = thorough;
  }

  get links(): Links {
    return this.#links;
  }

  /** Does the work of all the ids in a few processes. If that fails, each is done alone, to find whose fault it is. */
  async edit(ids: Iterable<string>, faults: Faults, draw: (plan: Plan, id: string) => void): Promise<void> {
    const plans = this.#plans(ids, faults, draw);
    try {
      await this.#carryOut(plans);
    } catch {
      for (const id of plans.keys()) {
        await this.#carryOut(this.#plans([id], faults, draw)).catch((error) => faults.note(id, error));
      }
    }
  }

  #plans(ids: Iterable<string>, faults: Faults, draw: (plan: Plan, id: string) => void): Map<string, Plan> {
    const plans = new Map<string, Plan>();
    for (const id of ids) {
      faults.attempt(id, () => {
        const plan = new Plan(this.#links, this.#thorough);
        draw(plan, id);
        if (plan.shaping.length + plan.sealing.length > 0) plans.set(id, plan);
      });
    }
    return plans;
  }

  async #carryOut(plans: ReadonlyMap<string, Plan>): Promise<void> {
    if (plans.size === 0) return;
    const all = [...plans.values()];
    try {
      await carryOut(all);
    } catch (error) {
      this.#links = await listLinks();
      throw error;
    }
    // A listing does not show seals.
    if (all.some((plan) => plan.shaping.length + plan.joining.length > 0)) this.#links = await listLinks();
  }
}
