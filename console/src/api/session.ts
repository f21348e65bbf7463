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

/** What the login page says first. */
export const farewell = new Store<string | undefined>(undefined);

/** Berth has refused the token, and the user has not yet logged in again. */
export const hasLapsed = new Store(false);

/** The token stays in this tab, and is in no cookie, so another site cannot make the browser send it. */
export function setSession(session: Session | undefined, reason?: string): void {
  if (session) sessionStorage.setItem(KEY, JSON.stringify(session));
  else sessionStorage.removeItem(KEY);
  farewell.set(reason);
  hasLapsed.set(false);
  currentSession.set(session);
}

export function identityOf(session: Session | undefined): string {
  return `${session?.user.id} ${session?.project.id}`;
}

/** Waits for a new token in place of one that was refused. It throws unless that is the same user's, in the same project. */
export async function renewalOf(refused: Session): Promise<void> {
  if (currentSession.get() === refused) {
    hasLapsed.set(true);
    await new Promise<void>((resolve) => {
      const unsubscribe = currentSession.subscribe(() => {
        unsubscribe();
        resolve();
      });
    });
  }
  if (identityOf(currentSession.get()) !== identityOf(refused)) throw new Error('Your session has ended.');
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
