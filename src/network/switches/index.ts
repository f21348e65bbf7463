import type { Reader, Transaction } from '../../platform/index.ts';
import type { NetworkContext } from '../context.ts';
import type { Feature } from '../feature.ts';
import type { SegmentRow } from '../segments/store.ts';
import { AccessKeeper } from './access/access-keeper.ts';
import { AccessPorts } from './access/index.ts';
import type { Errand } from './errands.ts';
import type { Cable, SwitchPlan } from './plan.ts';
import { switchRoutes } from './routes.ts';
import { findVlan, forgetPort } from './store.ts';
import { SwitchKeeper } from './switch-keeper.ts';
import { allTrunks, hostEnd, isConfirmed } from './trunk.ts';
import { requestSync, syncWorkflow } from './workflow.ts';

export { readSwitchPlan, type SwitchPlan } from './plan.ts';

export interface Switches extends Feature {
  readonly access: AccessPorts;
  /** Catches up with a plan that has changed since the last start. */
  start(): Promise<void>;
  /** Why the host's switch port does not carry the segment yet, or nothing if it does or is not Berth's to set. */
  obstacle(reader: Reader, host: string, segment: SegmentRow): Promise<string | undefined>;
}

const NO_SWITCHES: SwitchPlan = { switches: new Map(), cables: [] };

async function catchUp(net: NetworkContext, tx: Transaction, plan: SwitchPlan): Promise<void> {
  for (const trunk of await allTrunks(tx, plan)) {
    if (trunk.standing === 'planned') continue;
    if ([...trunk.vlans.values()].every((state) => state === 'found')) await forgetPort(tx, trunk);
    else if (trunk.standing === 'unlisted') {
      const where = { switch: trunk.switchName, port: trunk.port };
      tx.afterCommit(() => net.log.warn(where, 'A port that has left the plan keeps VLANs that Berth added'));
    }
  }
  for (const name of plan.switches.keys()) await requestSync(net.operations, tx, name);
}

export function switches(net: NetworkContext, plan: SwitchPlan = NO_SWITCHES): Switches {
  const cables = new Map(plan.cables.map((cable) => [hostEnd(cable.host, cable.physicalNetwork), cable]));
  const cableFor = (host: string, segment: SegmentRow): Cable | undefined => {
    return segment.network_type === 'vlan' ? cables.get(hostEnd(host, segment.physical_network)) : undefined;
  };

  const keepers = new Map<string, Errand[]>();
  for (const [name, driver] of plan.switches) {
    const forNodes = driver.access ? [new AccessKeeper(net, plan, name, driver.access)] : [];
    keepers.set(name, [new SwitchKeeper(net, plan, name, driver), ...forNodes]);
  }
  const access = new AccessPorts(net, plan);
  net.operations.register(syncWorkflow(keepers));
  net.hooks.carrying.register(async (tx, { host, segment }) => {
    const cable = cableFor(host, segment);
    if (cable) await requestSync(net.operations, tx, cable.switchName);
  });

  return {
    routes: switchRoutes(net.db, plan),
    extensions: [],
    access,
    start: () =>
      net.db.write(async (tx) => {
        await access.catchUp(tx);
        await catchUp(net, tx, plan);
      }),
    async obstacle(reader, host, segment) {
      const cable = cableFor(host, segment);
      if (!cable) return undefined;
      const vlan = Number(segment.segmentation_id);
      const record = await findVlan(reader, cable, vlan);
      if (isConfirmed(record?.state)) return undefined;
      const absence = `VLAN ${vlan} is not on port ${cable.port} of switch ${cable.switchName}`;
      return record?.error ? `${absence}: ${record.error}` : `${absence} yet`;
    },
  };
}
