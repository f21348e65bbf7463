export { roomInGroup } from './groups.ts';
export { findGroup, lockGroupOf } from './store.ts';
