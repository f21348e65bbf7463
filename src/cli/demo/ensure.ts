import path from 'node:path';
import type { AdminCall } from '../client/berth-client.ts';

interface Named {
  readonly id: string;
  readonly name: string;
  readonly status?: string;
}

/** The member of the collection that has this name, made if there is none. */
export async function ensure<Fields extends { readonly name: string }>(
  call: AdminCall,
  url: string,
  wrapper: string | undefined,
  fields: Fields,
): Promise<Named> {
  const listed = await call<Record<string, Named[]>>('GET', url);
  const found = listed[path.posix.basename(url)]?.find(({ name }) => name === fields.name);
  if (found) return found;
  if (wrapper === undefined) return call<Named>('POST', url, fields);
  const made = await call<Record<string, Named>>('POST', url, { [wrapper]: fields });
  return made[wrapper] as Named;
}
