export type VmState =
  | 'building'
  | 'active'
  | 'paused'
  | 'suspended'
  | 'stopped'
  | 'rescued'
  | 'resized'
  | 'shelved'
  | 'shelved_offloaded'
  | 'error'
  | 'deleted';

export type TaskState =
  | 'spawning'
  | 'powering-on'
  | 'powering-off'
  | 'rebooting'
  | 'rebooting_hard'
  | 'pausing'
  | 'unpausing'
  | 'suspending'
  | 'resuming'
  | 'updating_password'
  | 'triggering_crash_dump'
  | 'rebuilding'
  | 'rescuing'
  | 'unrescuing'
  | 'image_snapshot'
  | 'image_backup'
  | 'shelving'
  | 'shelving_offloading'
  | 'unshelving'
  | 'attaching_interface'
  | 'detaching_interface'
  | 'migrating'
  | 'resize_migrating'
  | 'resize_finish'
  | 'resize_confirming'
  | 'resize_reverting'
  | 'deleting';

export interface StateRule {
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

export const AT_REST = ['active', 'stopped', 'paused', 'suspended'] as const;
export const PLUGGABLE = ['active', 'stopped', 'paused'] as const;

/** Which request is allowed in which state. */
export const STATE_RULES = {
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
export const ON_NODES: ReadonlySet<ServerRequest> = new Set([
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

export function suitsState(request: ServerRequest, state: VmState): boolean {
  const { from }: StateRule = STATE_RULES[request];
  return from === 'any' || from.includes(state);
}

export function suitsTask(request: ServerRequest, task: TaskState | null): boolean {
  const { during = [], onlyThen }: StateRule = STATE_RULES[request];
  return task === null ? !onlyThen : during === 'any' || during.includes(task);
}
