import { keepPreviousData, useQueries, useQuery } from '@tanstack/react-query';
import { get, withQuery } from '../api/http.ts';
import { type Live, live, queryClient } from '../api/queries.ts';
import { iso, type Period } from '../ui/time.ts';

/** A site has thousands of machines, so only those near the screen are read, and kept fresh. */
const MACHINES_PER_PAGE = 100;

export interface Booking {
  readonly kind: 'lease' | 'cleaning' | 'maintenance';
  readonly start: string;
  readonly end: string;
  readonly provisional: boolean;
  readonly instances?: number;
  readonly lease_id?: string;
  readonly lease_name?: string;
  readonly project_id?: string;
  readonly window_id?: string;
}

export interface Machine {
  readonly id: string;
  readonly name: string;
  readonly kind: 'node' | 'host';
  readonly fault: string | null;
  readonly properties: Readonly<Record<string, string | number>>;
  readonly bookings: readonly Booking[];
}

export interface CalendarPage {
  readonly count: number;
  readonly resources: readonly Machine[];
}

export interface View extends Period {
  readonly name: string;
  /** In Blazar's form. */
  readonly filter: string;
}

function pageQuery({ start, end, name, filter }: View, page: number): ReturnType<typeof live<CalendarPage>> {
  const url = withQuery('/berth/v1/calendar', {
    start: iso(start),
    end: iso(end),
    name,
    resource_properties: filter,
    sort: 'name',
    offset: page * MACHINES_PER_PAGE,
    limit: MACHINES_PER_PAGE,
  });
  return live([url], async () => (await get<{ calendar: CalendarPage }>(url)).calendar);
}

function pagesCovering(firstRow: number, lastRow: number): number[] {
  const first = Math.floor(firstRow / MACHINES_PER_PAGE);
  return Array.from(
    { length: Math.floor(lastRow / MACHINES_PER_PAGE) - first + 1 },
    (_, index) => first + index,
  );
}

/** It also tells how many machines there are. */
export function useFirstPage(view: View): Live<CalendarPage> {
  return useQuery({ ...pageQuery(view, 0), placeholderData: keepPreviousData });
}

interface Rows {
  /** Some rows could not be read, or read again. */
  readonly isFailing: boolean;
  machineAt(row: number): Machine | undefined;
}

/** Half a page more is read on each side, so that scrolling finds it ready. */
export function useRows(view: View, first: number, last: number, count: number): Rows {
  const margin = MACHINES_PER_PAGE / 2;
  const pages = pagesCovering(Math.max(0, first - margin), Math.min(count - 1, last + margin));
  const results = useQueries({ queries: pages.map((page) => pageQuery(view, page)) });
  return {
    isFailing: results.some(({ errorUpdatedAt, dataUpdatedAt }) => errorUpdatedAt > dataUpdatedAt),
    machineAt(row) {
      const result = results[pages.indexOf(Math.floor(row / MACHINES_PER_PAGE))];
      return result?.data?.resources[row % MACHINES_PER_PAGE];
    },
  };
}

export async function namesOfRows(view: View, first: number, last: number): Promise<string[]> {
  const pages = pagesCovering(first, last).map((page) => queryClient.ensureQueryData(pageQuery(view, page)));
  const machines = (await Promise.all(pages)).flatMap(({ resources }) => resources);
  const skipped = first % MACHINES_PER_PAGE;
  return machines.slice(skipped, skipped + last - first + 1).map(({ name }) => name);
}
