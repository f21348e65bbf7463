import { STATUS_CODES } from 'node:http';
import type { Api, ApiError, Authenticator, Platform, Reader, Route } from '../platform/index.ts';
import { attributesOf } from './attributes.ts';
import { type BootstrapOptions, bootstrap } from './bootstrap.ts';
import { Directory } from './directory.ts';
import { findOfKind } from './projects/store.ts';
import { identityRoutes, ownRoutes } from './routes.ts';
import { isMember } from './tokens/session.ts';
import { users } from './users/store.ts';

export interface Identity {
  readonly api: Api;
  /** What Berth adds under `/berth/v1`. */
  readonly routes: readonly Route[];
  readonly authenticate: Authenticator;
  readonly events: Directory['events'];
  projectExists(reader: Reader, id: string): Promise<boolean>;
  /** Whether the user could log in to the project now, and make servers there. */
  isMember(reader: Reader, userId: string, projectId: string): Promise<boolean>;
  emailOf(reader: Reader, userId: string): Promise<string | undefined>;
  /** Call on every start. The first creates the admin; each brings the catalog's built-in entries up to date. */
  bootstrap(options: BootstrapOptions): Promise<void>;
}

function renderError({ status, message }: ApiError): object {
  return { error: { code: status, title: STATUS_CODES[status], message } };
}

export function createIdentity({ db, clock, replica }: Platform): Identity {
  const directory = new Directory(db, clock, replica);
  return {
    api: { prefix: '/identity', renderError, routes: identityRoutes(directory) },
    routes: ownRoutes(directory),
    authenticate: async (headers) => {
      const token = headers['x-auth-token']?.toString();
      return token ? directory.sessionFor(token) : undefined;
    },
    events: directory.events,
    projectExists: async (reader, id) => (await findOfKind(reader, 'project', id)) !== undefined,
    isMember,
    async emailOf(reader, userId) {
      const user = await users.find(reader, userId);
      const email = user && attributesOf(user).email;
      return typeof email === 'string' ? email : undefined;
    },
    bootstrap: (options) => bootstrap(directory, options),
  };
}
