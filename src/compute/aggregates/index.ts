import type { Route } from '../../platform/index.ts';
import type { Compute } from '../context.ts';
import { Aggregates } from './aggregates.ts';
import { aggregateRoutes } from './routes.ts';
import { zoneRoutes } from './zone-routes.ts';

export function startAggregates(compute: Compute): Route[] {
  const aggregates = new Aggregates(compute);
  compute.fleet.hosts.deleting.register((tx, host) => aggregates.forgetHost(tx, host));
  return [...aggregateRoutes(compute, aggregates), ...zoneRoutes(compute)];
}
