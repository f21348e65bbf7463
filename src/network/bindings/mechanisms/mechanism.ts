import type { Fabric, Segment } from '../../../protocol/index.ts';

/** Binds ports to the fabric of the same kind that a host's agent reports. */
export interface Mechanism {
  /** Also the `binding:vif_type` of its ports. */
  readonly kind: string;
  /** How the agent list names a host's fabric. Clients match Neutron's names. */
  readonly agent: { readonly type: string; readonly binary: string };
  /** Why the fabric cannot carry a segment that it reaches. The text begins with "cannot", and names no host. */
  obstacle(segment: Segment, fabric: Fabric): string | undefined;
  /** What it adds to `binding:vif_details`. */
  details(segment: Segment, fabric: Fabric): Record<string, unknown>;
}
