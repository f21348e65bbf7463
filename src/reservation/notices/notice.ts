export type NoticeKind = 'started' | 'ending' | 'ended' | 'degraded';

/** What happened to a lease, and the lease as it was then. Instants are UTC milliseconds. */
export interface Notice {
  readonly kind: NoticeKind;
  readonly lease: {
    readonly id: string;
    readonly name: string;
    readonly projectId: string;
    readonly userId: string;
    readonly start: number;
    readonly end: number;
    readonly reasons: readonly string[];
  };
}
