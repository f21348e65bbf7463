import type { Microversion, Span } from '../../platform/index.ts';
import { type Limits, type Quota, RESOURCES, type Resource } from './resources.ts';

/** The versions in which each resource exists. One that is not listed exists in all. */
export type Spans = Partial<Record<Resource, Span>>;

function networkResources(span: Span): Spans {
  return { fixed_ips: span, floating_ips: span, security_groups: span, security_group_rules: span };
}

const FILE_RESOURCES: Spans = {
  injected_files: { until: '2.56' },
  injected_file_content_bytes: { until: '2.56' },
  injected_file_path_bytes: { until: '2.56' },
};

export const IN_QUOTA_SET: Spans = { ...FILE_RESOURCES, ...networkResources({ until: '2.35' }) };

export const IN_CLASS_UPDATE: Spans = { ...FILE_RESOURCES, ...networkResources({ until: '2.49' }) };

/** Before 2.50 Nova accepts the limits on server groups, but does not show them. */
export const IN_CLASS_VIEW: Spans = {
  ...IN_CLASS_UPDATE,
  server_groups: { since: '2.50' },
  server_group_members: { since: '2.50' },
};

/** What `/limits` calls a resource's limit and its usage. */
const ABSOLUTE_NAMES: Partial<Record<Resource, { limit: string; used?: string }>> = {
  instances: { limit: 'maxTotalInstances', used: 'totalInstancesUsed' },
  cores: { limit: 'maxTotalCores', used: 'totalCoresUsed' },
  ram: { limit: 'maxTotalRAMSize', used: 'totalRAMUsed' },
  key_pairs: { limit: 'maxTotalKeypairs' },
  metadata_items: { limit: 'maxServerMeta' },
  server_groups: { limit: 'maxServerGroups', used: 'totalServerGroupsUsed' },
  server_group_members: { limit: 'maxServerGroupMembers' },
  injected_files: { limit: 'maxPersonality' },
  injected_file_content_bytes: { limit: 'maxPersonalitySize' },
  floating_ips: { limit: 'maxTotalFloatingIps', used: 'totalFloatingIpsUsed' },
  security_groups: { limit: 'maxSecurityGroups', used: 'totalSecurityGroupsUsed' },
  security_group_rules: { limit: 'maxSecurityGroupRules' },
};

function resourcesAt(version: Microversion, spans: Spans): Resource[] {
  return RESOURCES.filter((resource) => version.within(spans[resource] ?? {}));
}

export function limitsView(version: Microversion, spans: Spans, limits: Limits): object {
  return Object.fromEntries(resourcesAt(version, spans).map((resource) => [resource, limits[resource]]));
}

export function detailView(version: Microversion, { limits, usage }: Quota): object {
  const entries = resourcesAt(version, IN_QUOTA_SET).map((resource) => {
    return [resource, { limit: limits[resource], in_use: usage[resource] ?? 0, reserved: 0 }];
  });
  return Object.fromEntries(entries);
}

export function absoluteView(version: Microversion, { limits, usage }: Quota): object {
  const absolute: Record<string, number> = {};
  for (const resource of resourcesAt(version, IN_QUOTA_SET)) {
    const names = ABSOLUTE_NAMES[resource];
    if (names) absolute[names.limit] = limits[resource];
    if (names?.used) absolute[names.used] = usage[resource] ?? 0;
  }
  if (!version.atLeast('2.39')) absolute.maxImageMeta = limits.metadata_items;
  return absolute;
}
