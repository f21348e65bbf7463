import type { Database } from '../../platform/index.ts';
import type { Provider } from '../model.ts';
import { idOf } from '../wire.ts';
import { requireProvider } from './providers.ts';

/** The provider that a request's path names, or a 404. */
export function readNamedProvider(db: Database, uuid: string): Promise<Provider> {
  return db.read((reader) => requireProvider(reader, idOf(uuid)));
}
