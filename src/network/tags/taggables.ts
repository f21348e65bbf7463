import { policy } from '../../identity/index.ts';
import type { Reader, Rule } from '../../platform/index.ts';
import { getNetwork } from '../networks/store.ts';
import type { Viewer } from '../resource/standard.ts';
import { getSubnetPool } from '../subnet-pools/store.ts';
import { getSubnet } from '../subnets/store.ts';
import type { TaggedRow, TaggedTable } from './store.ts';

export interface Taggable {
  readonly table: TaggedTable;
  readonly rules: { readonly read: Rule; readonly write: Rule };
  /**
   * For a resource that other projects may see. It gives the row whose project may change the resource, and
   * refuses with a 404 a viewer who may not see it.
   */
  readonly getOwner?: (reader: Reader, viewer: Viewer, id: string) => Promise<TaggedRow>;
}

async function networkOfSubnet(reader: Reader, viewer: Viewer, id: string): Promise<TaggedRow> {
  return getNetwork(reader, viewer, (await getSubnet(reader, viewer, id)).network_id);
}

export const TAGGABLES: readonly Taggable[] = [
  { table: 'networks', rules: policy.network, getOwner: getNetwork },
  { table: 'subnets', rules: policy.subnet, getOwner: networkOfSubnet },
  { table: 'subnetpools', rules: policy.subnetPool, getOwner: getSubnetPool },
  { table: 'ports', rules: policy.port },
  { table: 'routers', rules: policy.router },
  { table: 'floatingips', rules: policy.floatingIp },
  { table: 'security_groups', rules: policy.securityGroup },
];
