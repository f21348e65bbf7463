import type { Database, Transaction } from '../db/database.ts';
import { ApiError } from '../errors.ts';
import type { Api, Route } from '../http/api.ts';
import { peerOf } from '../http/peer.ts';
import type { Platform } from '../platform.ts';
import { detached, PendingChange } from './pending.ts';
import { markFailed } from './store.ts';

const madeIn = new WeakMap<Transaction, readonly string[]>();

/** Tells the log what a request made, where its transaction does not return that. */
export function noteMade(tx: Transaction, ids: readonly string[]): void {
  madeIn.set(tx, ids);
}

/** Only ever an id, because the rest of a transaction's result may be secret. */
function idsIn(result: unknown): string[] {
  return [result].flat().flatMap((item) => {
    const { uuid, id = uuid } = Object(item);
    return typeof id === 'string' || typeof id === 'number' ? [String(id)] : [];
  });
}

function idsMade(tx: Transaction, result: unknown, { method, path }: PendingChange['entry']): string[] {
  const ids = madeIn.get(tx) ?? (method === 'POST' ? idsIn(result) : []);
  const segments = path.split('/');
  return ids.filter((id) => !segments.includes(id));
}

/** The same database, where the first transaction that a request commits also stores the request's entry. */
export function recordingChanges(db: Database): Database {
  async function writeWith<Result>(
    change: PendingChange,
    body: (tx: Transaction) => Promise<Result>,
  ): Promise<Result> {
    try {
      return await db.write(async (tx) => {
        const result = await body(tx);
        change.entry.made = idsMade(tx, result, change.entry).join(' ');
        await PendingChange.store(tx, [change]);
        return result;
      });
    } catch (error) {
      change.entry.made = '';
      change.seek();
      throw error;
    }
  }

  return {
    engine: db.engine,
    superseded: db.superseded,
    read: (body) => db.read(body),
    write(body) {
      const change = PendingChange.take();
      // SQLite runs a whole batch, and what its commit sets off, on behalf of whoever came first.
      return detached(() => (change ? writeWith(change, body) : db.write(body)));
    },
    close: () => db.close(),
  };
}

function isLogged({ logged, method, access }: Route): boolean {
  return logged ?? (method !== 'GET' && method !== 'HEAD' && access !== 'public');
}

function loggedRoute({ db, clock, log }: Platform, route: Route): Route {
  return {
    ...route,
    async handle(request) {
      const { requestId, caller, url, stream } = request;
      const change = new PendingChange({
        created_at: clock.now(),
        request_id: requestId,
        user_id: caller?.userId ?? null,
        project_id: caller?.projectId ?? null,
        address: peerOf(stream).address,
        method: route.method,
        path: url.split('?', 1)[0] ?? '',
        action: route.action ?? null,
        made: '',
      });
      try {
        const result = await change.during(() => route.handle(request));
        // A request that only spoke to hardware, or found nothing to do, had no transaction.
        if (!change.isStored && !change.isDropped) await db.write((tx) => PendingChange.store(tx, [change]));
        return result;
      } catch (error) {
        if (!change.isStored) throw error;
        const status = error instanceof ApiError ? error.status : 500;
        await db
          .write((tx) => markFailed(tx, change.entry, status))
          .catch((err) => log.warn({ err, requestId }, 'Cannot mark a change as failed'));
        throw error;
      }
    },
  };
}

/** The same API, with its changing requests in the log. The platform's database must be `recordingChanges`. */
export function withChangeLog(platform: Platform, api: Api): Api {
  const routes = api.routes.map((route) => (isLogged(route) ? loggedRoute(platform, route) : route));
  return { ...api, routes };
}
