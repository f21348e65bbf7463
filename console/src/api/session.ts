import { Store, useStore } from '../ui/store.ts';

const KEY = 'berth.session';

export interface Named {
  readonly id: string;
  readonly name: string;
}

export interface InDomain extends Named {
  readonly domain: Named;
}

export interface Session {
  readonly token: string;
  readonly user: InDomain;
  readonly project: InDomain;
  readonly roles: readonly string[];
  /** The types of the services in the catalog. */
  readonly services: readonly string[];
  readonly identityUrl: string;
  readonly region: string;
}

function saved(): Session | undefined {
  try {
    return JSON.parse(sessionStorage.getItem(KEY) ?? '');
  } catch {
    return undefined;
  }
}

export const currentSession = new Store(saved());

/** Why the last session ended, if the user did not end it. */
export const farewell = new Store<string | undefined>(undefined);

/** The token stays in this tab, and is in no cookie, so another site cannot make the browser send it. */
export function setSession(session: Session | undefined, reason?: string): void {
  if (session) sessionStorage.setItem(KEY, JSON.stringify(session));
  else sessionStorage.removeItem(KEY);
  farewell.set(reason);
  currentSession.set(session);
}

/** For what is only shown after a login. */
export function useSession(): Session {
  return useStore(currentSession) as Session;
}

/** These only choose what to show. The APIs decide what is allowed. */
export function isOperator({ roles }: Session): boolean {
  return roles.includes('admin');
}

export function mayWrite({ roles }: Session): boolean {
  return roles.includes('admin') || roles.includes('member');
}

export function mayChange(session: Session, projectId: string): boolean {
  return isOperator(session) || session.project.id === projectId;
}
