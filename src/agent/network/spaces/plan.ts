/** All that a network namespace should hold. It is plain data, so two plans compare as JSON. */
export interface SpacePlan {
  readonly legs: readonly Leg[];
  readonly routes: readonly SpaceRoute[];
  /** Kernel settings, as `name=value`. They are made before any leg is. */
  readonly settings: readonly string[];
  /** The whole nftables ruleset. */
  readonly rules: string;
  /** Connections that must end once a plan no longer has them. */
  readonly connections: readonly Selection[];
  /** Connections that must end once a plan has them, because they began without its rules. */
  readonly displaced: readonly Selection[];
  /** The configuration of a dnsmasq, if one should run. */
  readonly dnsmasq: string | null;
}

/** Arguments of `conntrack` that select tracked connections. */
export type Selection = readonly string[];

/** A veth from a bridge into the namespace. Both of its ends have the name. */
export interface Leg {
  readonly name: string;
  readonly bridge: string;
  readonly mtu: number;
  /** Null leaves the choice to the kernel. */
  readonly macAddress: string | null;
  /** Tells the bridge where the MAC is, so that it never floods the leg's frames. */
  readonly pinned?: boolean;
  /** With their prefix lengths. */
  readonly addresses: readonly string[];
  /** The IPv4 addresses to tell the neighbours of when they arrive. */
  readonly announced: readonly string[];
}

export interface SpaceRoute {
  /** The `text` of a `Block`. */
  readonly destination: string;
  readonly metric: number;
  /** Several share the load. Without `via` the destination is on the leg's own wire. */
  readonly hops: readonly { readonly leg: string; readonly via?: string }[];
}
