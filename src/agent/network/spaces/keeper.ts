import { readdir } from 'node:fs/promises';
import path from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { unlessMissing } from '../../files.ts';
import { isAlive } from '../../process.ts';
import { Faults } from '../faults.ts';
import { type Links, listLinks } from '../links.ts';
import type { ServiceOptions } from '../service.ts';
import { applyPlan } from './apply.ts';
import { trimDnsmasqLog } from './dnsmasq.ts';
import { isOwnLeg, isPlugged, removeLeg } from './legs.ts';
import type { SpacePlan } from './plan.ts';
import { Space } from './space.ts';

const AT_ONCE = 4;

interface Kept {
  readonly space: Space;
  /** Unknown after a restart of the agent, and after a failure. */
  applied?: SpacePlan | undefined;
}

/** Keeps the namespaces of one service, each in a directory that has its id for a name. */
export class SpaceKeeper {
  readonly #options: ServiceOptions;
  readonly #legPrefix: string;
  readonly #kept = new Map<string, Kept>();
  /** The last sync left nothing behind and wanted nothing. */
  #idle = false;

  constructor(options: ServiceOptions, legPrefix: string) {
    this.#options = options;
    this.#legPrefix = legPrefix;
  }

  /** Returns the faults by id. A namespace whose planner throws is left as it is. */
  async sync(planners: ReadonlyMap<string, () => SpacePlan>): Promise<Faults> {
    const faults = new Faults();
    if (this.#idle && planners.size === 0) return faults;
    this.#idle = false;
    const plans = new Map<string, SpacePlan>();
    for (const [id, planner] of planners) {
      faults.attempt(id, () => {
        if (!/^\w[\w.:-]*$/.test(id)) throw new Error(`${JSON.stringify(id)} is not an id.`);
        plans.set(id, planner());
      });
    }

    const links = await listLinks();
    // Nobody knows which legs a namespace without a plan should have.
    const strays = faults.size > 0 ? [] : this.#strayLegs(plans, links);
    const isClean = await this.#removeUnwanted(strays, planners);
    const queue = plans.entries();
    const work = async (): Promise<void> => {
      for (const [id, plan] of queue) {
        await this.#keep(id, plan, links).catch((error) => faults.note(id, error));
      }
    };
    await Promise.all(Array.from({ length: AT_ONCE }, work));
    this.#idle = isClean && planners.size === 0;
    return faults;
  }

  async #keep(id: string, plan: SpacePlan, links: Links): Promise<void> {
    let kept = this.#kept.get(id);
    if (!kept || !isAlive(kept.space.record.holder)) {
      await this.#forget(id);
      const dir = path.join(this.#options.dir, id);
      kept = { space: await Space.open(dir, this.#options.accounts(dir)) };
      this.#kept.set(id, kept);
    }
    const { space, applied } = kept;
    if (plan.dnsmasq) await trimDnsmasqLog(space);
    const isWhole = space.record.servers.every(isAlive) && plan.legs.every((leg) => isPlugged(leg, links));
    if (isWhole && isDeepStrictEqual(plan, applied)) return;
    kept.applied = undefined;
    await applyPlan(space, plan, applied, links);
    kept.applied = plan;
  }

  #strayLegs(plans: ReadonlyMap<string, SpacePlan>, links: Links): string[] {
    const wanted = new Set([...plans.values()].flatMap((plan) => plan.legs.map((leg) => leg.name)));
    return [...links.values()]
      .filter((link) => link.ifname.startsWith(this.#legPrefix) && isOwnLeg(link) && !wanted.has(link.ifname))
      .map((link) => link.ifname);
  }

  /** Says whether all of it went. The next sync tries the rest again. */
  async #removeUnwanted(legs: readonly string[], wanted: ReadonlyMap<string, unknown>): Promise<boolean> {
    const { dir, log } = this.#options;
    let isClean = true;
    const complain = (error: unknown): void => {
      isClean = false;
      log.warn({ err: error }, 'Cannot remove a network service that is no longer wanted');
    };
    for (const name of legs) await removeLeg(name).catch(complain);
    const entries = (await unlessMissing(readdir(dir, { withFileTypes: true }))) ?? [];
    for (const entry of entries) {
      if (!entry.isDirectory() || wanted.has(entry.name)) continue;
      await this.#forget(entry.name);
      await Space.remove(path.join(dir, entry.name)).catch(complain);
    }
    return isClean;
  }

  async #forget(id: string): Promise<void> {
    await this.#kept.get(id)?.space.close();
    this.#kept.delete(id);
  }
}
