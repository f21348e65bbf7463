export { detached, PendingChange } from './pending.ts';
export { noteMade, recordingChanges, withChangeLog } from './recording.ts';
export { changeRoutes } from './routes.ts';
export { changeMigrations } from './store.ts';
