/** What the operator says about a host's networks. */
export interface NetworkSettings {
  /** The operator's Linux bridge for each physical network. */
  readonly bridges: ReadonlyMap<string, string>;
  /** The operator's Open vSwitch bridge for each of the others. */
  readonly ovsBridges: ReadonlyMap<string, string>;
  /** Without it, a VXLAN segment stays within the host. */
  readonly tunnelAddress: string | undefined;
  readonly gateway: boolean;
  /** Where a gateway finds iPXE. The default is where Debian puts it. */
  readonly ipxeDir?: string | undefined;
}
