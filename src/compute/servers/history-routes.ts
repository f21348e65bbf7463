import { policy } from '../../identity/index.ts';
import {
  allows,
  type Caller,
  isoMicroseconds,
  type Microversion,
  nextLinks,
  notFound,
  pagingFields,
  type Reader,
  type Route,
  route,
  strict,
  versioned,
} from '../../platform/index.ts';
import type { Compute } from '../context.ts';
import { pageSize } from '../wire.ts';
import { CHANGE_FILTERS, parseChangeFilters } from './change-filters.ts';
import { type Action, findAction, listActions } from './history.ts';
import { checkServer } from './lookup.ts';
import { findServer, type Server } from './store.ts';
import { hostIdOf } from './views.ts';

const QUERY = strict({
  limit: versioned(pagingFields.limit, { since: '2.58' }),
  marker: versioned(pagingFields.marker, { since: '2.58' }),
  ...CHANGE_FILTERS,
});

/** Nova names an event after the method that does the work. Most are `compute_<action>_instance`. */
const EVENT_NAMES: Readonly<Record<string, string>> = {
  create: 'compute__do_build_and_run_instance',
  delete: 'compute_terminate_instance',
  evacuate: 'compute_rebuild_instance',
  migrate: 'compute_resize_instance',
  confirmResize: 'compute_confirm_resize',
  revertResize: 'compute_revert_resize',
  changePassword: 'compute_set_admin_password',
  shelveOffload: 'compute_shelve_offload_instance',
  'live-migration': 'compute_live_migration',
  live_migration_cancel: 'compute_live_migration_abort',
  live_migration_force_complete: 'compute_live_migration_force_complete',
  trigger_crash_dump: 'compute_trigger_crash_dump',
  attach_interface: 'compute_attach_interface',
  detach_interface: 'compute_detach_interface',
  createBackup: 'compute_backup_instance',
  createImage: 'compute_snapshot_instance',
  lock: 'api_lock',
  unlock: 'api_unlock',
  resetState: 'api_reset_state',
};

function actionView(action: Action, version: Microversion): object {
  return {
    action: action.action,
    instance_uuid: action.server_id,
    request_id: action.request_id,
    user_id: action.user_id,
    project_id: action.project_id,
    start_time: isoMicroseconds(action.created_at),
    message: action.failure === null ? null : 'Error',
    ...(version.atLeast('2.58') && { updated_at: isoMicroseconds(action.finished_at ?? action.created_at) }),
  };
}

function eventView(action: Action, server: Server, seesHost: boolean, version: Microversion): object {
  const result = action.failure === null ? 'Success' : 'Error';
  return {
    event: EVENT_NAMES[action.action] ?? `compute_${action.action}_instance`,
    start_time: isoMicroseconds(action.created_at),
    finish_time: action.finished_at === null ? null : isoMicroseconds(action.finished_at),
    result: action.finished_at === null ? null : result,
    ...(seesHost && { traceback: action.failure }),
    ...(version.atLeast('2.62') && { hostId: hostIdOf(server, action.host_name) }),
    ...(version.atLeast('2.62') && seesHost && { host: action.host_name }),
    ...(version.atLeast('2.84') && { details: action.summary }),
  };
}

async function serverFor(reader: Reader, caller: Caller, id: string, version: Microversion): Promise<Server> {
  const evenDeleted = version.atLeast('2.21');
  return checkServer(caller, policy.server.read, id, await findServer(reader, id), { evenDeleted });
}

export function historyRoutes({ db }: Compute): Route[] {
  return [
    route({
      method: 'GET',
      path: '/v2.1/servers/:id/os-instance-actions',
      access: policy.server.read,
      query: QUERY,
      async handle(request) {
        const { caller, params, query, version } = request;
        const filter = { limit: pageSize(query.limit), marker: query.marker, ...parseChangeFilters(query) };
        const page = await db.read(async (reader) => {
          return listActions(reader, (await serverFor(reader, caller, params.id, version)).id, filter);
        });
        const { actions_links: links } = nextLinks('actions', request, page, (action) => action.request_id);
        const instanceActions = page.items.map((action) => actionView(action, version));
        return { instanceActions, ...(version.atLeast('2.58') && { links }) };
      },
    }),
    route({
      method: 'GET',
      path: '/v2.1/servers/:id/os-instance-actions/:requestId',
      access: policy.server.read,
      handle: ({ caller, params, version }) =>
        db.read(async (reader) => {
          const server = await serverFor(reader, caller, params.id, version);
          const action = await findAction(reader, server.id, params.requestId);
          if (!action) throw notFound(`Action ${params.requestId} not found`);
          const seesHost = allows(caller, policy.server.readHost);
          const events = [eventView(action, server, seesHost, version)];
          return {
            instanceAction: {
              ...actionView(action, version),
              ...((seesHost || version.atLeast('2.51')) && { events }),
            },
          };
        }),
    }),
  ];
}
