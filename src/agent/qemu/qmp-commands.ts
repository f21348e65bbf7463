export interface JobInfo {
  readonly id: string;
  readonly status: string;
  readonly 'current-progress': number;
  readonly 'total-progress': number;
  readonly error?: string;
}

export interface MigrationInfo {
  /** Missing if this QEMU has never migrated. */
  readonly status?: string;
  readonly 'error-desc'?: string;
  readonly ram?: {
    readonly total: number;
    readonly remaining: number;
    readonly transferred: number;
    readonly 'dirty-sync-count': number;
  };
}

export interface BlockStats {
  readonly 'node-name'?: string;
  readonly stats: Readonly<
    Record<`${'rd' | 'wr'}_${'bytes' | 'operations'}` | `failed_${'rd' | 'wr' | 'flush'}_operations`, number>
  >;
}

interface CopyJob {
  'job-id': string;
  device: string;
  target: string;
  sync: 'full' | 'top';
  'auto-dismiss': false;
}

/** The part of the QEMU Machine Protocol that is used: each command's arguments and result. */
export interface Commands {
  qmp_capabilities(): unknown;
  'query-status'(): { readonly status: string };
  cont(): unknown;
  stop(): unknown;
  system_powerdown(): unknown;
  'inject-nmi'(): unknown;
  quit(): unknown;
  'ringbuf-read'(args: { device: string; size: number; format: 'base64' }): string;
  'query-cpus-fast'(): { readonly 'thread-id': number }[];

  getfd(args: { fdname: string }): unknown;
  'add-fd'(args: { 'fdset-id': number }): unknown;
  'remove-fd'(args: { 'fdset-id': number }): unknown;

  'qom-list'(args: { path: string }): { readonly name: string; readonly type: string }[];
  'qom-get'(args: { path: string; property: string }): unknown;
  netdev_add(args: { type: 'tap'; id: string; fd: string }): unknown;
  netdev_del(args: { id: string }): unknown;
  device_add(args: object): unknown;
  device_del(args: { id: string }): unknown;
  'announce-self'(args: { initial: number; max: number; rounds: number; step: number }): unknown;

  'query-blockstats'(): BlockStats[];
  'query-named-block-nodes'(args: { flat: true }): { readonly 'node-name': string }[];
  'blockdev-add'(args: object): unknown;
  'blockdev-del'(args: { 'node-name': string }): unknown;
  'blockdev-backup'(args: CopyJob): unknown;
  'blockdev-mirror'(args: CopyJob & { 'copy-mode': 'write-blocking' }): unknown;
  'query-jobs'(): JobInfo[];
  'block-job-cancel'(args: { device: string; force: boolean }): unknown;
  'job-dismiss'(args: { id: string }): unknown;
  'nbd-server-start'(args: { addr: { type: 'fd'; data: { str: string } } }): unknown;
  'nbd-server-stop'(): unknown;
  'block-export-add'(args: { type: 'nbd'; id: string; 'node-name': string; writable: true }): unknown;

  'migrate-set-capabilities'(args: { capabilities: { capability: string; state: boolean }[] }): unknown;
  'migrate-set-parameters'(args: Readonly<Record<string, number>>): unknown;
  migrate(args: { uri: string }): unknown;
  'migrate-incoming'(args: { uri: string }): unknown;
  'migrate-continue'(args: { state: 'pre-switchover' }): unknown;
  migrate_cancel(): unknown;
  'query-migrate'(): MigrationInfo;
}
