import { get, path, withQuery } from './http.ts';
import { type Live, useItem, useLive } from './queries.ts';
import { type Named, useSession } from './session.ts';

export const LEASES = '/reservation/v1/leases';
/** Of each status */
export const MOST_LEASES_LISTED = 1000;

export type LeaseStatus = 'PENDING' | 'STARTING' | 'ACTIVE' | 'TERMINATING' | 'TERMINATED';

export interface Reservation {
  readonly id: string;
  readonly resource_type: string;
  readonly min?: number;
  readonly max?: number;
  readonly amount?: number;
}

export interface Lease extends Named {
  readonly status: LeaseStatus;
  readonly project_id: string;
  readonly start_date: string;
  readonly end_date: string;
  readonly degraded_reasons: string[];
  readonly reservations: Reservation[];
  readonly events: { readonly event_type: string; readonly time: string }[];
}

export interface LeasedMachine {
  readonly name: string;
  readonly kind: 'node' | 'host';
  readonly reservation_id: string;
  readonly instances: number | null;
  readonly ready: boolean;
}

export interface LeasedServer extends Named {
  readonly status: string;
  readonly machine: string | null;
  readonly reservation_id: string;
  readonly addresses: string[];
  readonly fault: string | null;
}

export interface LeaseUse {
  readonly machines: LeasedMachine[];
  readonly servers: LeasedServer[];
}

export function leasePath(id: string): string {
  return path`/reservation/v1/leases/${id}`;
}

export function useLeases(statuses: readonly LeaseStatus[], ofAllProjects = false): Live<Lease[]> {
  const { project, services } = useSession();
  const projectId = ofAllProjects ? undefined : project.id;
  const load = async (): Promise<Lease[]> => {
    const urls = statuses.map((status) =>
      withQuery(LEASES, { status, project_id: projectId, limit: MOST_LEASES_LISTED }),
    );
    const pages = await Promise.all(urls.map((url) => get<{ leases: Lease[] }>(url)));
    // One that moves on between two of the requests is in both.
    const byId = new Map(pages.flatMap(({ leases }) => leases).map((lease) => [lease.id, lease]));
    return [...byId.values()].sort((a, b) => a.start_date.localeCompare(b.start_date));
  };
  return useLive([LEASES, statuses, projectId], load, { enabled: services.includes('reservation') });
}

export function useLeaseUse(id: string | undefined): Live<LeaseUse> {
  return useItem<LeaseUse>(path`/berth/v1/leases/${id ?? ''}`, 'lease', { enabled: id !== undefined });
}
