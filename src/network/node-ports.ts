import type { Caller, Reader, Transaction } from '../platform/index.ts';
import type { Segment } from '../protocol/index.ts';

/** What binding needs to know of a bare-metal node's NIC, or of a group of them. */
export interface BindingNic {
  readonly nodeId: string;
  /** Null is cabled to whichever is wanted. */
  readonly physicalNetwork: string | null;
  readonly segmentTypes: readonly ('flat' | 'vlan')[];
}

export interface NodeNic extends BindingNic {
  readonly macAddress: string;
}

/** The segment that a NIC would be on, or why there is none. The reason begins with "cannot" and names no node. */
export type Fit =
  | { readonly segment: Segment; readonly segmentId: string; readonly obstacle?: undefined }
  | { readonly obstacle: string };

/** A port whose network the transaction has locked. */
export interface OfferedPort {
  readonly id: string;
  readonly networkId: string;
  fit(nic: BindingNic): Fit;
}

export interface BootNetwork {
  readonly id: string;
  readonly subnetId: string;
  fit(nic: BindingNic): Fit;
}

export interface Gateway {
  readonly name: string;
  readonly isUp: boolean;
}

export interface NetbootRequest {
  readonly nodeId: string;
  readonly network: BootNetwork;
  /** Where iPXE is sent. */
  readonly scriptUrl: string;
  /** Each gets an address. One with no MAC sets its address aside for PXE clients that nobody knows. */
  readonly nics: readonly (BindingNic & { readonly macAddress: string | null })[];
}

/**
 * How a node's VIFs stand.
 * - `off`: its NICs lead elsewhere.
 * - `assumed`: they are connected, and there is no machine to wait for.
 * - `cabled`: they are connected once the switch and DHCP are ready.
 */
export type NodeLink = 'off' | 'assumed' | 'cabled';

/** As a user typed it. */
export interface SwitchPort {
  readonly switchName: string;
  readonly port: string;
}

export interface AccessSetting extends SwitchPort {
  /** Null lets nothing through. */
  readonly vlan: number | null;
}

/**
 * What the bare-metal module asks of this one, inside its own transactions. Each call takes the locks of the networks
 * that it changes.
 */
export interface NodePorts {
  /** In the order of the server's interfaces. */
  portsOfServer(tx: Transaction, serverId: string): Promise<OfferedPort[]>;
  /** Throws unless the caller may change the port, and nothing has it. */
  freePort(tx: Transaction, caller: Caller, portId: string): Promise<OfferedPort>;
  canTakeMac(reader: Reader, port: OfferedPort, macAddress: string): Promise<boolean>;
  /** False if the port wants DHCP there, and no gateway, up or down, could answer. */
  canServe(reader: Reader, port: OfferedPort, nic: BindingNic): Promise<boolean>;
  /** Binds the port to a NIC that it fits, and gives it the NIC's MAC. A server's port also takes the zone. */
  plug(tx: Transaction, port: OfferedPort, nic: NodeNic, zone?: string): Promise<void>;
  /** Keeps the port for the node, and neither binds nor changes it. */
  hold(tx: Transaction, port: OfferedPort, nodeId: string): Promise<void>;
  /** Frees the node's VIFs. Those that were bound get new MACs. */
  unplugAll(tx: Transaction, nodeId: string): Promise<void>;
  /** The same for one. It throws if a server has the port. */
  unplug(tx: Transaction, nodeId: string, portId: string): Promise<void>;
  /** What each of the node's VIFs is bound to, by port id. */
  segmentsOf(reader: Reader, nodeId: string): Promise<Map<string, Segment>>;
  setLink(tx: Transaction, nodeId: string, link: NodeLink): Promise<void>;

  /** Throws a 400 unless exactly one flat or VLAN network has that name or id, and DHCP for IPv4. */
  findBootNetwork(reader: Reader, nameOrId: string): Promise<BootNetwork>;
  /** Why no gateway, up or down, could boot machines on the segment. */
  bootObstacle(reader: Reader, networkId: string, segmentId: string): Promise<string | undefined>;
  /** The gateways that could. */
  bootGateways(reader: Reader, networkId: string, segmentId: string): Promise<Gateway[]>;
  /** Does nothing for a node that has its addresses already. Throws a 409 if the subnet has too few. */
  startNetboot(tx: Transaction, request: NetbootRequest): Promise<void>;
  endNetboot(tx: Transaction, nodeId: string): Promise<void>;
  /** Whether the node's machine, or any node's, can have got the address from the provisioning network's DHCP. */
  isBootAddress(reader: Reader, address: string, nodeId?: string): Promise<boolean>;
  /** Keeps an address that was set aside for the machine that has taken it, whatever it boots next. */
  keepAddress(tx: Transaction, address: string, macAddress: string): Promise<void>;

  /** Why Berth may not set that port for the node. */
  switchPortObstacle(reader: Reader, nodeId: string, port: SwitchPort): Promise<string | undefined>;
  /** For ports with no obstacle. Those that the node had before, and that are not among them, are closed. */
  setSwitchPorts(tx: Transaction, nodeId: string, settings: readonly AccessSetting[]): Promise<void>;

  /** Resolves once switches and DHCP are as stored. If the signal aborts first, it throws with what is in the way. */
  untilReady(nodeId: string, signal: AbortSignal): Promise<void>;
}
