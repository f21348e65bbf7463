import { randomBytes } from 'node:crypto';
import ipaddr from 'ipaddr.js';
import type { GuestSpec, NicAddress } from './guest.ts';

// What a config drive tells a system about itself, on a host or on a node.

export function metaDataOf(spec: GuestSpec): Record<string, unknown> {
  return {
    uuid: spec.id,
    name: spec.name,
    hostname: spec.hostname,
    project_id: spec.projectId,
    availability_zone: spec.availabilityZone,
    launch_index: spec.launchIndex,
    meta: spec.metadata,
    keys: spec.keys.map(({ name, type, data }) => ({ name, type, data })),
    public_keys: Object.fromEntries(spec.keys.map((key) => [key.name, key.data])),
    admin_pass: spec.adminPassword ?? undefined,
    random_seed: randomBytes(512).toString('base64'),
    devices: [],
  };
}

function netmask(ipVersion: 4 | 6, prefixLength: number): string {
  const family = ipVersion === 4 ? ipaddr.IPv4 : ipaddr.IPv6;
  return family.subnetMaskFromPrefixLength(prefixLength).toString();
}

function routes(address: NicAddress, withDefault: boolean): object[] {
  const all = [...address.routes];
  const everywhere = address.ipVersion === 4 ? '0.0.0.0/0' : '::/0';
  if (withDefault && address.gateway !== null && !all.some((route) => route.destination === everywhere)) {
    all.unshift({ destination: everywhere, nextHop: address.gateway });
  }
  return all.map(({ destination, nextHop }) => {
    const [network, prefixLength] = ipaddr.parseCIDR(destination);
    return {
      network: network.toString(),
      netmask: netmask(address.ipVersion, prefixLength),
      gateway: nextHop,
    };
  });
}

function dnsServices(servers: readonly string[]): object[] {
  return [...new Set(servers)].map((address) => ({ type: 'dns', address }));
}

export function networkDataOf(spec: GuestSpec): Record<string, unknown> {
  const linkId = (index: number): string => `link${index}`;
  const addresses = spec.nics.flatMap((nic, index) =>
    nic.addresses.map((address) => ({ ...address, link: linkId(index), networkId: nic.networkId })),
  );
  // A second default route makes some guests fail to bring its interface up.
  const defaultRouteOwners = [4, 6].map((ipVersion) =>
    addresses.find((address) => address.ipVersion === ipVersion && address.gateway !== null),
  );
  return {
    links: spec.nics.map((nic, index) => ({
      id: linkId(index),
      type: 'phy',
      vif_id: nic.portId,
      ethernet_mac_address: nic.macAddress,
      mtu: nic.mtu,
    })),
    networks: addresses.map((address, index) => ({
      id: `network${index}`,
      type: `ipv${address.ipVersion}`,
      link: address.link,
      network_id: address.networkId,
      ip_address: address.address,
      netmask: netmask(address.ipVersion, address.prefixLength),
      routes: routes(address, defaultRouteOwners.includes(address)),
      services: dnsServices(address.dnsServers),
    })),
    services: dnsServices(addresses.flatMap((address) => address.dnsServers)),
  };
}
