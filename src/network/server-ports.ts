import type { Caller, Reader, Transaction } from '../platform/index.ts';
import type { NetworkReach, Nic } from '../protocol/index.ts';
import type { GroupRow, RuleRow } from './security-groups/store.ts';

export const MAX_PORTS_OF_SERVER = 16;

export type NicRequest =
  { readonly portId: string } | { readonly networkId: string; readonly fixedIp?: string };

/** What binding needs to know of a host. */
export interface BindingHost {
  readonly name: string;
  readonly networks: NetworkReach;
}

export interface ServerPort {
  readonly id: string;
  readonly networkId: string;
  readonly networkName: string;
  readonly macAddress: string;
  readonly status: string;
  readonly fixedIps: readonly {
    readonly subnetId: string;
    readonly address: string;
    readonly ipVersion: 4 | 6;
  }[];
  readonly floatingIps: readonly string[];
  readonly groupNames: readonly string[];
}

export type SecurityGroup = GroupRow & {
  readonly rules: readonly (RuleRow & { readonly remoteGroup: GroupRow | undefined })[];
};

export type GroupSelection =
  { readonly serverId: string } | { readonly projectId: string } | { readonly id: string };

export interface GroupChange {
  readonly serverId: string;
  readonly projectId: string;
  readonly action: 'add' | 'remove';
  /** The name or id of a security group of the project. */
  readonly group: string;
}

export interface PortOwner {
  readonly serverId: string;
  readonly projectId: string;
  readonly availabilityZone: string;
}

/**
 * What compute asks of the network module, inside its own transactions. Refusals are `ApiError`s with the
 * status and wording that Nova gives them. Each call takes the locks that it needs, and a transaction that
 * has called `attach` or `hostCheck` for a server already holds all of those that `bind` needs.
 */
export interface ServerPorts {
  /**
   * Gives each server its ports, in the order asked for: new ones on networks, or the caller's own.
   * `default` takes the only network that the project can use, if there is one; `auto` insists on one.
   * New ports join the security groups with these names or ids, or else the default one.
   */
  attach(
    tx: Transaction,
    caller: Caller,
    owners: readonly PortOwner[],
    nics: readonly NicRequest[] | 'default' | 'auto',
    groups?: readonly string[],
  ): Promise<void>;
  /** Puts all of the server's ports in a security group, or takes them out of it. */
  changeGroup(tx: Transaction, change: GroupChange): Promise<void>;
  /** The groups that a server's ports are in, those of a project, or one. The caller authorises. */
  findGroups(reader: Reader, selection: GroupSelection): Promise<SecurityGroup[]>;
  /** A test of hosts: why one cannot bind all of the server's ports, or nothing if it can. */
  hostCheck(tx: Transaction, serverId: string): Promise<(host: BindingHost) => string | undefined>;
  /** Binds every port of the server to the host, in place of its active binding and any other there. They read DOWN. */
  bind(tx: Transaction, serverId: string, host: BindingHost, zone?: string): Promise<void>;
  /** The same for a host that has the guest already. A port that it cannot carry gets a failed binding, not a refusal. */
  rebind(tx: Transaction, serverId: string, host: BindingHost, zone: string): Promise<void>;
  /** Gives every port an inactive binding on a host that has passed `hostCheck`, so that it can get ready. */
  prepare(tx: Transaction, serverId: string, host: BindingHost): Promise<void>;
  /** Removes the inactive bindings on the host of that name. */
  withdraw(tx: Transaction, serverId: string, hostName: string): Promise<void>;
  /** The server keeps its ports and their addresses, on no host. */
  unbind(tx: Transaction, serverId: string): Promise<void>;
  /** Gives a server one more port, bound to its host, and returns the port's id. */
  addInterface(
    tx: Transaction,
    caller: Caller,
    owner: PortOwner,
    nic: NicRequest | 'auto',
    host: BindingHost,
  ): Promise<string>;
  /** Makes the ports ACTIVE or DOWN by what their host last said. An older agent's follow `running`. */
  setWired(tx: Transaction, serverId: string, running: boolean): Promise<void>;
  /** Deletes the ports that were made for the server, and leaves the others unbound and free. */
  release(tx: Transaction, serverId: string, onlyPortId?: string): Promise<void>;
  nicsOf(reader: Reader, serverId: string): Promise<Nic[]>;
  /** By server id. Servers with no port are left out. */
  portsOf(reader: Reader, serverIds: readonly string[]): Promise<Map<string, ServerPort[]>>;
  /** The ids of the servers with an address of that version that contains the text. */
  serversByAddress(reader: Reader, text: string, ipVersion: 4 | 6): Promise<string[]>;
}
