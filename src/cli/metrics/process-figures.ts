import { collectDefaultMetrics, Registry } from 'prom-client';

/** Gauges whose names say that they are counters. Each is the sum of another that stays. */
const MISNAMED = ['handles', 'requests', 'resources'].map((what) => `nodejs_active_${what}_total`);

/** Its monitors cannot be stopped, so a process has only one, however many control planes it runs. */
let registry: Registry | undefined;

/** The monitors begin at the first scrape, so that a process which nobody watches is left to idle. */
export function processFigures(): Registry {
  if (registry) return registry;
  registry = new Registry();
  collectDefaultMetrics({ register: registry });
  for (const name of MISNAMED) registry.removeSingleMetric(name);
  return registry;
}
