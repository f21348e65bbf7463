export { findPublicKey, requirePublicKey } from './key-pairs.ts';
export { keyPairRoutes } from './routes.ts';
export { KEY_PAIR_TABLES } from './tables.ts';
