import { policy } from '../../identity/index.ts';
import {
  allows,
  authorize,
  type Caller,
  formatDuration,
  groupBy,
  isoSeconds,
  notFound,
  nullable,
  optional,
  projectOf,
  type Reader,
  Reply,
  type Route,
  route,
  strict,
  Type,
} from '../../platform/index.ts';
import { PERIOD_FIELDS, readPeriod } from '../calendar/period.ts';
import { type Reservations, writeCalendar } from '../context.ts';
import { readCount } from '../leases/bodies.ts';
import { readLength } from '../leases/dates.ts';
import { sql } from '../schema.ts';
import { csvOf } from './csv.ts';
import { findLimitRow, limitsInForce, UNLIMITED } from './limits.ts';
import { type LeaseUsage, readUsage } from './usage.ts';

const LIMITS_PATH = '/berth/v1/lease-limits/:projectId';
const NO_LIMIT = 'unlimited';
const LENGTH = optional(nullable(Type.String({ maxLength: 64 })));
const LIMITS = strict({ max_length: LENGTH, max_lead: LENGTH, max_machines: optional(Type.Unknown()) });
const COLUMNS = ['project_id', 'user_id', 'lease_id', 'lease_name', 'start', 'end', 'machine_hours'] as const;

async function requireProject({ directory }: Reservations, reader: Reader, id: string): Promise<void> {
  if (!(await directory.projectExists(reader, id))) throw notFound(`Project ${id} could not be found.`);
}

function storedLength(field: string, text: string | null): number | null {
  if (text === null) return null;
  if (text === NO_LIMIT) return UNLIMITED;
  return text === '0' ? 0 : readLength(field, text);
}

function storedCount(field: string, value: unknown): number | null {
  if (value === null) return null;
  return value === NO_LIMIT ? UNLIMITED : readCount(field, value, 0);
}

function limitRoutes(rs: Reservations): Route[] {
  const viewOf = async (reader: Reader, projectId: string): Promise<object> => {
    const own = await findLimitRow(reader, projectId);
    const { maxLengthMs, maxLeadMs, maxMachines } = limitsInForce(rs.settings.limits, own);
    const lengthOf = (ms: number | undefined): string => (ms === undefined ? NO_LIMIT : formatDuration(ms));
    const stored = {
      max_length: own?.max_length_ms,
      max_lead: own?.max_lead_ms,
      max_machines: own?.max_machines,
    };
    return {
      lease_limits: {
        project_id: projectId,
        max_length: lengthOf(maxLengthMs),
        max_lead: lengthOf(maxLeadMs),
        max_machines: maxMachines ?? NO_LIMIT,
        overridden: Object.entries(stored).flatMap(([name, value]) =>
          typeof value === 'number' ? name : [],
        ),
      },
    };
  };
  return [
    route({
      method: 'GET',
      path: LIMITS_PATH,
      access: policy.leaseLimit.read,
      async handle({ caller, params: { projectId } }) {
        authorize(caller, policy.leaseLimit.read, { projectId });
        return rs.db.read((reader) => viewOf(reader, projectId));
      },
    }),
    route({
      method: 'PUT',
      path: LIMITS_PATH,
      access: policy.leaseLimit.write,
      body: strict({ lease_limits: LIMITS }),
      handle: ({ params: { projectId }, body: { lease_limits: asked } }) =>
        writeCalendar(rs, async (tx) => {
          await requireProject(rs, tx, projectId);
          const { max_length: length, max_lead: lead, max_machines: machines } = asked;
          const limits = {
            max_length_ms: null,
            max_lead_ms: null,
            max_machines: null,
            ...(await findLimitRow(tx, projectId)),
            ...(length !== undefined && { max_length_ms: storedLength('max_length', length) }),
            ...(lead !== undefined && { max_lead_ms: storedLength('max_lead', lead) }),
            ...(machines !== undefined && { max_machines: storedCount('max_machines', machines) }),
            project_id: projectId,
          };
          await sql(tx).deleteFrom('lease_limits').where('project_id', '=', projectId).execute();
          await sql(tx).insertInto('lease_limits').values(limits).execute();
          return viewOf(tx, projectId);
        }),
    }),
    route({
      method: 'DELETE',
      path: LIMITS_PATH,
      access: policy.leaseLimit.write,
      handle: ({ params: { projectId } }) =>
        writeCalendar(rs, async (tx) => {
          await sql(tx).deleteFrom('lease_limits').where('project_id', '=', projectId).execute();
        }),
    }),
  ];
}

/** Nothing for all of them. */
export function projectToList(caller: Caller, asked: string | undefined): string | undefined {
  if (allows(caller, policy.lease.readAll)) return asked;
  const projectId = asked ?? projectOf(caller);
  authorize(caller, policy.lease.read, { projectId });
  return projectId;
}

function rounded(hours: number): number {
  return Number(hours.toFixed(3));
}

function totalOf(usage: readonly LeaseUsage[]): number {
  return rounded(usage.reduce((sum, { machineHours }) => sum + machineHours, 0));
}

function usageView(usage: LeaseUsage): Record<(typeof COLUMNS)[number], string | number> {
  return {
    project_id: usage.projectId,
    user_id: usage.userId,
    lease_id: usage.leaseId,
    lease_name: usage.name,
    start: isoSeconds(usage.start),
    end: isoSeconds(usage.end),
    machine_hours: rounded(usage.machineHours),
  };
}

function usageRoute(rs: Reservations): Route {
  return route({
    method: 'GET',
    path: '/berth/v1/lease-usage',
    access: policy.lease.read,
    query: strict({
      ...PERIOD_FIELDS,
      project_id: optional(Type.String()),
      format: optional(Type.Enum(['json', 'csv'])),
    }),
    async handle({ caller, query }) {
      const projectId = projectToList(caller, query.project_id);
      const now = rs.clock.now();
      const period = readPeriod(query, { start: () => 0, end: () => now + 1 });
      const usage = await rs.db.read((reader) => readUsage(reader, period, now, projectId));
      // A deleted project still has its past.
      if (query.project_id !== undefined && usage.length === 0) {
        await rs.db.read((reader) => requireProject(rs, reader, query.project_id as string));
      }
      if (query.format === 'csv') {
        const rows = usage.map(usageView).map((view) => COLUMNS.map((column) => view[column]));
        const headers = {
          'content-type': 'text/csv; charset=utf-8',
          'content-disposition': 'attachment; filename="lease-usage.csv"',
        };
        return new Reply({ headers, body: csvOf([COLUMNS, ...rows]) });
      }
      const projects = [...groupBy(usage, (each) => each.projectId)].map(([id, own]) => {
        return { project_id: id, machine_hours: totalOf(own), leases: own.map(usageView) };
      });
      const [start, end] = [isoSeconds(period.start), isoSeconds(period.end)];
      return { lease_usage: { start, end, machine_hours: totalOf(usage), projects } };
    },
  });
}

export function fairUseRoutes(rs: Reservations): Route[] {
  return [...limitRoutes(rs), usageRoute(rs)];
}
