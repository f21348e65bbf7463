import { policy } from '../../identity/index.ts';
import { allows, type Caller, conflict, unsupported } from '../../platform/index.ts';
import type { TaskState, VmState } from './states.ts';
import type { Server } from './store.ts';

interface StateRule {
  /** As the API spells it. The default is the rule's own name. */
  readonly verb?: string;
  /** In the server's history, if that has another name for it. */
  readonly logged?: string;
  readonly from: readonly VmState[] | 'any';
  /** The tasks during which it is allowed. */
  readonly during?: readonly TaskState[] | 'any';
  /** It needs one of those tasks. */
  readonly onlyThen?: boolean;
  readonly evenIfLocked?: boolean;
}

const AT_REST = ['active', 'stopped', 'paused', 'suspended'] as const;
export const PLUGGABLE = ['active', 'stopped', 'paused'] as const;

/** Which request is allowed in which state. */
const STATE_RULES = {
  start: { from: ['stopped'] },
  stop: { from: ['active', 'error'] },
  softReboot: { verb: 'reboot', from: ['active'] },
  hardReboot: { verb: 'reboot', from: [...AT_REST, 'error'], during: ['rebooting', 'rebooting_hard'] },
  pause: { from: ['active'] },
  unpause: { from: ['paused'] },
  suspend: { from: ['active'] },
  resume: { from: ['suspended'] },
  crashDump: { verb: 'trigger_crash_dump', from: ['active', 'paused', 'rescued', 'resized', 'error'] },
  changePassword: { from: ['active'] },
  rebuild: { from: ['active', 'stopped', 'error'] },
  rescue: { from: ['active', 'stopped', 'error'] },
  unrescue: { from: ['rescued'] },
  createImage: { from: AT_REST, evenIfLocked: true },
  createBackup: { from: AT_REST, evenIfLocked: true },
  shelve: { from: AT_REST },
  shelveOffload: { from: ['shelved'] },
  unshelve: { from: ['shelved', 'shelved_offloaded'] },
  attachInterface: { verb: 'attach_interface', from: PLUGGABLE },
  detachInterface: { verb: 'detach_interface', from: PLUGGABLE },
  resize: { from: ['active', 'stopped'] },
  migrate: { from: ['active', 'stopped'] },
  confirmResize: { from: ['resized'] },
  revertResize: { from: ['resized'] },
  liveMigrate: { verb: 'os-migrateLive', logged: 'live-migration', from: ['active', 'paused'] },
  abortMove: {
    verb: 'abort live migration',
    from: ['active', 'paused'],
    during: ['migrating'],
    onlyThen: true,
  },
  forceMove: { verb: 'force_complete', from: ['active'], during: ['migrating'], onlyThen: true },
  evacuate: { from: [...AT_REST, 'rescued', 'resized', 'error'], evenIfLocked: true },
  changeMetadata: { verb: 'update metadata', from: AT_REST, during: 'any' },
  changeTags: { verb: 'update tag', from: AT_REST, during: 'any', evenIfLocked: true },
  resetState: { verb: 'os-resetState', from: [...AT_REST, 'error'] },
  restore: { from: [] },
  delete: { from: 'any', during: 'any' },
} satisfies Record<string, StateRule>;

export type ServerRequest = keyof typeof STATE_RULES;

/** All that a bare-metal server can do. */
const ON_NODES: ReadonlySet<ServerRequest> = new Set([
  'start',
  'stop',
  'softReboot',
  'hardReboot',
  'rebuild',
  'changeMetadata',
  'changeTags',
  'resetState',
  'delete',
]);

export function isAtRest(server: Server): boolean {
  return server.task_state === null && AT_REST.some((state) => state === server.vm_state);
}

export function historyNameOf(request: ServerRequest): string {
  const { logged, verb }: StateRule = STATE_RULES[request];
  return logged ?? verb ?? request;
}

export function cannot(request: ServerRequest, server: Pick<Server, 'id'>): string {
  const { verb = request }: StateRule = STATE_RULES[request];
  return `Cannot '${verb}' instance ${server.id}`;
}

/** Throws a 409 unless the server, read under its lock, can take the request from this caller. */
export function checkState(caller: Caller, server: Server, request: ServerRequest): void {
  const { from, during = [], onlyThen, evenIfLocked }: StateRule = STATE_RULES[request];
  if (server.node_id !== null && !ON_NODES.has(request)) {
    throw unsupported(`'${historyNameOf(request)}' on a bare-metal server`);
  }
  if (server.locked_by !== null && !evenIfLocked && !allows(caller, policy.server.overrideLock)) {
    throw conflict(`Instance ${server.id} is locked`);
  }
  if (from !== 'any' && !from.includes(server.vm_state)) {
    throw conflict(`${cannot(request, server)} while it is in vm_state ${server.vm_state}`);
  }
  const task = server.task_state;
  const suitsTask = task === null ? !onlyThen : during === 'any' || during.includes(task);
  if (!suitsTask) throw conflict(`${cannot(request, server)} while it is in task_state ${task ?? 'None'}`);
}
