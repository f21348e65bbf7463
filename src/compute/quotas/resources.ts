export const UNLIMITED = -1;

/** Nova's defaults. */
export const BUILT_IN_LIMITS = {
  instances: 10,
  cores: 20,
  ram: 51_200,
  key_pairs: 100,
  metadata_items: 128,
  server_groups: 10,
  server_group_members: 10,
  // Compute makes none of the rest. Clients expect to read and write their limits all the same.
  injected_files: 5,
  injected_file_content_bytes: 10_240,
  injected_file_path_bytes: 255,
  fixed_ips: UNLIMITED,
  floating_ips: UNLIMITED,
  security_groups: UNLIMITED,
  security_group_rules: UNLIMITED,
};

export type Resource = keyof typeof BUILT_IN_LIMITS;
export type Limits = Readonly<Record<Resource, number>>;

export const RESOURCES = Object.keys(BUILT_IN_LIMITS) as Resource[];

/** Those on which one user of a project can have a limit of their own. */
export const USER_RESOURCES: readonly Resource[] = [
  'instances',
  'cores',
  'ram',
  'key_pairs',
  'metadata_items',
  'server_groups',
  'server_group_members',
];

/** A project, or one user's share of it. */
export interface Holder {
  readonly projectId: string;
  readonly userId?: string | undefined;
}

export interface Limit {
  readonly resource: Resource;
  readonly amount: number;
}

export interface ServerUsage {
  readonly instances: number;
  readonly cores: number;
  /** In MiB. */
  readonly ram: number;
}

export interface Quota {
  readonly limits: Limits;
  /** As in Nova, a resource that is counted per user or per server shows no usage in a project. */
  readonly usage: ServerUsage & Partial<Limits>;
}

/** A limit as a number to compare with. */
export function ceilingOf(limit: number): number {
  return limit === UNLIMITED ? Number.POSITIVE_INFINITY : limit;
}
