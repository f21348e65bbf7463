export type { Flavor } from './flavor.ts';
export { findUsableFlavor } from './flavors.ts';
export { flavorRoutes } from './routes.ts';
export { FLAVOR_TABLES } from './tables.ts';
