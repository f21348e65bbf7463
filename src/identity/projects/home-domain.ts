import type { Caller, Reader } from '../../platform/index.ts';
import type { Project } from '../schema.ts';
import { factsOf } from '../tokens/session.ts';
import { DEFAULT_DOMAIN_ID, getOfKind } from './store.ts';

/** Where a new project, user or group goes: the domain named, else the token's scope, else the default. */
export function homeDomain(
  reader: Reader,
  caller: Caller,
  namedId: string | null | undefined,
): Promise<Project> {
  const scopeId = caller.scope === 'domain' ? factsOf(caller).domain?.id : undefined;
  return getOfKind(reader, 'domain', namedId ?? scopeId ?? DEFAULT_DOMAIN_ID);
}
