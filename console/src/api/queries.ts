import { QueryClient, type UseQueryOptions, type UseQueryResult, useQuery } from '@tanstack/react-query';
import { get, listAll } from './http.ts';
import { currentSession, identityOf } from './session.ts';

const USUAL_POLL_MS = 2000;
const LONGEST_POLL_MS = 60_000;
/** So that a long list keeps Berth busy for only a twentieth of the time. */
const REST_PER_WORK = 20;

export const queryClient = new QueryClient({
  defaultOptions: { queries: { retry: false, staleTime: 500, gcTime: 60_000, networkMode: 'always' } },
});

// Nothing that one login read may be shown to the next.
let reader = identityOf(currentSession.get());
currentSession.subscribe(() => {
  const next = identityOf(currentSession.get());
  if (next !== reader) queryClient.clear();
  reader = next;
});

export type Live<Data> = UseQueryResult<Data, Error>;
type Options<Data> = UseQueryOptions<Data, Error, Data, readonly unknown[]>;
type Extra<Data> = Pick<Options<Data>, 'enabled' | 'placeholderData' | 'refetchInterval'>;

const loadingTimes = new WeakMap<object, number>();

/** A query that is asked again for as long as it is shown and the tab is visible. */
export function live<Data>(key: readonly unknown[], load: () => Promise<Data>): Options<Data> {
  return {
    queryKey: key,
    async queryFn({ client, queryKey }) {
      const query = client.getQueryCache().find({ queryKey });
      const startedAt = performance.now();
      const data = await load();
      if (query) loadingTimes.set(query, performance.now() - startedAt);
      return data;
    },
    refetchInterval(query) {
      const restMs = REST_PER_WORK * (loadingTimes.get(query) ?? 0);
      return Math.min(Math.max(USUAL_POLL_MS, Math.round(restMs)), LONGEST_POLL_MS);
    },
  };
}

export function useLive<Data>(
  key: readonly unknown[],
  load: () => Promise<Data>,
  extra?: Extra<Data>,
): Live<Data> {
  return useQuery({ ...live(key, load), ...extra });
}

/** What the reply has under `key`. */
export function useItem<Item>(url: string, key: string, extra?: Extra<Item>): Live<Item> {
  return useLive([url, key], async () => (await get<Record<string, Item>>(url))[key] as Item, extra);
}

export function useList<Item>(url: string, key: string, extra?: Extra<Item[]>): Live<Item[]> {
  return useLive([url, key, 'all'], () => listAll<Item>(url, key), extra);
}

/** After a change. Most changes touch several APIs, so all that is shown is read again. */
export function refreshAll(): void {
  void queryClient.invalidateQueries();
}
