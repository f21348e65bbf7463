import { isDeepStrictEqual } from 'node:util';
import type { Logger } from 'pino';
import type { NetworkState, PortReport } from '../../../protocol/index.ts';
import { run } from '../../programs.ts';
import { Faults } from '../faults.ts';
import { LEG_PREFIX, type NetworkService, type ServiceOptions } from '../service.ts';
import { SpaceKeeper } from '../spaces/keeper.ts';
import type { SpacePlan } from '../spaces/plan.ts';
import { diversions, isReplica, replicaInterfaces, replicaPlan } from './plan.ts';

const TABLE = 'table bridge berth_replicas';
/** After the firewall has checked a frame's source. */
const HOOK = 'type filter hook prerouting priority -250; policy accept;';

/** One namespace for each distributed router that lives on another host. Without it, traffic goes by that host. */
export class ReplicaService implements NetworkService {
  readonly #keeper: SpaceKeeper;
  readonly #log: Logger;
  /** By router id. Unknown until this agent has written the table. */
  #diverted: ReadonlyMap<string, readonly string[]> | undefined;

  constructor(options: ServiceOptions) {
    this.#keeper = new SpaceKeeper(options, LEG_PREFIX.replica);
    this.#log = options.log;
  }

  /** A replica's fault is no port's, as they all work without it. */
  async sync(state: NetworkState, bridges: ReadonlyMap<string, string>): Promise<PortReport[]> {
    const planners = new Map<string, () => SpacePlan>();
    const wanted = new Map<string, readonly string[]>();
    const faults = new Faults();
    for (const [id, router] of state.routers) {
      if (!router.enabled || !isReplica(router, state)) continue;
      faults.attempt(id, () => {
        const interfaces = replicaInterfaces(router, state, bridges);
        wanted.set(id, diversions(router, interfaces, state));
        planners.set(id, () => replicaPlan(interfaces));
      });
    }

    // Traffic leaves a replica before it changes or goes, and comes back only if it then works.
    const unchanged = [...wanted].filter(([id, rules]) => isDeepStrictEqual(this.#diverted?.get(id), rules));
    await this.#divert(new Map(unchanged));
    for (const [id, fault] of await this.#keeper.sync(planners)) faults.note(id, fault);
    await this.#divert(new Map([...wanted].filter(([id]) => !faults.has(id))));
    for (const [routerId, fault] of faults)
      this.#log.warn({ routerId, fault }, "A router's replica does not work");
    return [];
  }

  async #divert(byRouter: ReadonlyMap<string, readonly string[]>): Promise<void> {
    if (isDeepStrictEqual(byRouter, this.#diverted)) return;
    const rules = [...byRouter.values()].flat();
    const definition = rules.length > 0 ? [`${TABLE} {`, 'chain diverting {', HOOK, ...rules, '}', '}'] : [];
    await run('nft', ['--file', '-'], {
      input: [`add ${TABLE}`, `delete ${TABLE}`, ...definition, ''].join('\n'),
    });
    this.#diverted = byRouter;
  }
}
