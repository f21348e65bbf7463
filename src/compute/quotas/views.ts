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
