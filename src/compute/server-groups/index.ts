export { findGroup, lockGroupOf } from './store.ts';
