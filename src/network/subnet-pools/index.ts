import type { NetworkContext } from '../context.ts';
import type { Feature } from '../feature.ts';
import { subnetPoolRoutes } from './routes.ts';
import { SubnetPools } from './subnet-pools.ts';

export function subnetPools(net: NetworkContext): Feature {
  return {
    routes: subnetPoolRoutes(new SubnetPools(net)),
    extensions: [
      ['subnet_allocation', 'Subnet Allocation', 'A subnet can take its CIDR from a subnet pool.'],
      ['default-subnetpools', 'Default Subnetpools', 'Each IP version can have a default subnet pool.'],
      ['subnetpool-prefix-ops', 'Subnet Pool Prefix Operations', 'A pool gains and loses prefixes.'],
    ],
  };
}
