import type { Reader } from '../../platform/index.ts';
import { PROVISION_STATES, type ProvisionState } from '../provision/states.ts';

export interface NodeCounts {
  readonly byState: ReadonlyMap<ProvisionState, number>;
  readonly inMaintenance: number;
}

interface Tally {
  readonly provision_state: ProvisionState;
  readonly count: number;
  readonly in_maintenance: number;
}

export async function countNodes(reader: Reader): Promise<NodeCounts> {
  const statement = `select provision_state, count(*) as "count", sum(maintenance) as in_maintenance
    from nodes group by provision_state`;
  const byState = new Map(PROVISION_STATES.map((state) => [state, 0]));
  let inMaintenance = 0;
  for (const tally of await reader.run<Tally>(statement, [])) {
    byState.set(tally.provision_state, tally.count);
    inMaintenance += tally.in_maintenance;
  }
  return { byState, inMaintenance };
}
