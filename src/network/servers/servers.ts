import type { Reader, Transaction } from '../../platform/index.ts';
import type { Nic, NicAddress } from '../../protocol/index.ts';
import { type AddressRow, addressesWithSubnets } from '../addresses/store.ts';
import { binderFor, firstFailure, unbindPorts } from '../bindings/bindings.ts';
import type { NetworkContext } from '../context.ts';
import { parseBlock } from '../ip.ts';
import { removePorts, UNATTACHED } from '../ports/lifecycle.ts';
import { updatePorts } from '../ports/store.ts';
import { segmentOf } from '../segments/store.ts';
import type { ServerPorts } from '../server-ports.ts';
import { layoutOf, type SubnetRow } from '../subnets/store.ts';
import type { PortStatus } from '../wiring/port-status.ts';
import { Attacher } from './attach.ts';
import { changeGroup, findGroups } from './groups.ts';
import { addInterface, bind, idsOf, lockHeldPorts, prepare, unbind, withdraw } from './placing.ts';
import * as store from './store.ts';

async function release(
  net: NetworkContext,
  tx: Transaction,
  serverId: string,
  onlyPortId: string | undefined,
): Promise<void> {
  const ports = (await lockHeldPorts(tx, serverId)).filter(({ id }) => id === (onlyPortId ?? id));
  const made = idsOf(ports.filter((port) => port.made_for_server));
  const borrowed = idsOf(ports.filter((port) => !port.made_for_server));
  if (made.length > 0) await removePorts(net, tx, made);
  if (borrowed.length > 0) {
    await unbindPorts(net, tx, borrowed);
    await updatePorts(net, tx, borrowed, { ...UNATTACHED, status: 'DOWN' });
  }
}

function nicAddress(row: AddressRow & SubnetRow): NicAddress {
  const { gateway, dnsServers, routes } = layoutOf(row);
  return {
    subnetId: row.subnet_id,
    ipVersion: row.ip_version,
    address: row.address,
    prefixLength: parseBlock(row.cidr).prefixLength,
    gateway,
    dnsServers,
    routes: routes.map(({ destination, nexthop }) => ({ destination, nextHop: nexthop })),
  };
}

async function nicsOf(reader: Reader, serverId: string): Promise<Nic[]> {
  const ports = await store.boundPorts(reader, serverId);
  if (ports.length === 0) return [];
  const addresses = await addressesWithSubnets(reader, idsOf(ports));
  return ports.map((port) => ({
    portId: port.id,
    networkId: port.network_id,
    macAddress: port.mac_address,
    mtu: port.mtu,
    segment: segmentOf(port),
    addresses: addresses.filter((row) => row.port_id === port.id).map(nicAddress),
  }));
}

export function createServerPorts(net: NetworkContext, status: PortStatus): ServerPorts {
  return {
    attach: (tx, caller, owners, nics, groups = []) =>
      new Attacher(net, tx, caller, owners, groups).attach(nics),
    changeGroup: (tx, change) => changeGroup(net, tx, change),
    findGroups,
    async hostCheck(tx, serverId) {
      const binder = await binderFor(tx, await store.heldPorts(tx, serverId));
      return (host) => firstFailure(binder(host));
    },
    bind: (tx, serverId, host, zone) => bind(net, tx, serverId, host, { zone, mayFail: false }),
    rebind: (tx, serverId, host, zone) => bind(net, tx, serverId, host, { zone, mayFail: true }),
    prepare: (tx, serverId, host) => prepare(net, tx, serverId, host),
    withdraw: (tx, serverId, hostName) => withdraw(net, tx, serverId, hostName),
    unbind: (tx, serverId) => unbind(net, tx, serverId),
    addInterface: (tx, caller, owner, nic, host) => addInterface(net, tx, caller, owner, nic, host),
    setWired: (tx, serverId, running) => status.followServer(tx, serverId, running),
    release: (tx, serverId, onlyPortId) => release(net, tx, serverId, onlyPortId),
    nicsOf,
    portsOf: store.portsOf,
    serversByAddress: store.serversByAddress,
  };
}
