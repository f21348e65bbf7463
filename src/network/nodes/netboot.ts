import { badRequest, type Reader, type Transaction } from '../../platform/index.ts';
import { swapBindings } from '../bindings/bindings.ts';
import { bindingsOf, segmentUses } from '../bindings/store.ts';
import type { NetworkContext } from '../context.ts';
import type { BootNetwork, NetbootRequest } from '../node-ports.ts';
import { loadSite, makePort, removePorts, UNATTACHED } from '../ports/lifecycle.ts';
import { isMacFree, updatePorts } from '../ports/store.ts';
import { NO_PROJECT } from '../resource/standard.ts';
import { idsOf } from '../servers/placing.ts';
import { subnetsOn } from '../subnets/store.ts';
import { bootSubnetOf, plainPort, settleAnchors } from './anchors.ts';
import { bindToNic, fitOf, lockNetworksOf } from './plugging.ts';
import * as store from './store.ts';

// The ports by which nodes have addresses on the provisioning network. Each has a MAC of its own and names the NIC's
// apart, because a tenant's port on the same network may have that one.

const NETBOOT_OWNER = 'baremetal:provisioning';

export async function findBootNetwork(reader: Reader, nameOrId: string): Promise<BootNetwork> {
  const subject = `The provisioning network ${nameOrId}`;
  const ids = await store.physicalNetworksCalled(reader, nameOrId);
  const id = ids.includes(nameOrId) ? nameOrId : ids[0];
  if (id === undefined) throw badRequest(`${subject} does not exist as a flat or VLAN network.`);
  if (id !== nameOrId && ids.length > 1) {
    throw badRequest(`${subject} is ambiguous, as ${ids.length} networks have that name. Give its id.`);
  }
  const subnet = bootSubnetOf(await subnetsOn(reader, [id]));
  if (!subnet) throw badRequest(`${subject} has no IPv4 subnet with DHCP.`);
  const uses = await segmentUses(reader, [plainPort(id)]);
  return { id, subnetId: subnet.id, fit: (nic) => fitOf(plainPort(id), uses, nic) };
}

async function netbootPortsOf(reader: Reader, nodeId: string): Promise<store.NodePort[]> {
  return (await store.portsOfNode(reader, nodeId)).filter((port) => port.role !== 'guest');
}

export async function startNetboot(
  net: NetworkContext,
  tx: Transaction,
  { nodeId, network, scriptUrl, nics }: NetbootRequest,
): Promise<void> {
  if ((await netbootPortsOf(tx, nodeId)).length > 0) return;
  await tx.lock('network', network.id);
  // These machines are unknown no longer.
  const outgrown = (await store.sparePorts(tx)).filter((spare) => {
    return spare.boot_mac !== null && nics.some((nic) => nic.macAddress === spare.boot_mac);
  });
  if (outgrown.length > 0) await updatePorts(net, tx, idsOf(outgrown), { boot_mac: null });

  const site = await loadSite(tx, 'operator', network.id);
  const request = { projectId: NO_PROJECT, fixedIps: [{ subnetId: network.subnetId }] };
  for (const nic of nics) {
    const port = await makePort(net, tx, site, request, {
      ...UNATTACHED,
      role: nic.macAddress === null ? 'spare' : 'netboot',
      device_id: nodeId,
      device_owner: NETBOOT_OWNER,
      description: `For ${nic.macAddress ?? 'a NIC that is not known yet'}`,
      node_id: nodeId,
      node_link: 'cabled',
      boot_url: scriptUrl,
      boot_mac: nic.macAddress,
    });
    await bindToNic(net, tx, port, nic);
  }
  await settleAnchors(net, tx, [network.id]);
}

/**
 * Nobody can tell whose machine has taken a spare address. So while another node waits for an unknown machine, the
 * spares pass to it. Returns the ports that did not.
 */
async function bequeathSpares(
  net: NetworkContext,
  tx: Transaction,
  ports: readonly store.NodePort[],
): Promise<readonly store.NodePort[]> {
  const [first] = ports;
  if (first?.role !== 'spare') return ports;
  const heir = (await store.sparePorts(tx)).find((spare) => {
    return spare.network_id === first.network_id && spare.node_id !== first.node_id;
  });
  if (!heir) return ports;
  const bindings = await bindingsOf(tx, idsOf(ports));
  const inherited = bindings.map((binding) => ({ ...binding, host: heir.node_id }));
  await swapBindings(net, tx, bindings, inherited);
  await updatePorts(net, tx, idsOf(ports), { node_id: heir.node_id, device_id: heir.node_id });
  return [];
}

export async function endNetboot(net: NetworkContext, tx: Transaction, nodeId: string): Promise<void> {
  const networkIds = await lockNetworksOf(tx, await netbootPortsOf(tx, nodeId));
  if (networkIds.length === 0) return;
  // Read again, as the node may have inherited spares while this waited.
  const left = await bequeathSpares(net, tx, await netbootPortsOf(tx, nodeId));
  if (left.length > 0) await removePorts(net, tx, idsOf(left));
  await settleAnchors(net, tx, networkIds);
}

/** Two machines may have been offered one address, across a restart of dnsmasq. The later one then gets another. */
export async function keepAddress(
  net: NetworkContext,
  tx: Transaction,
  address: string,
  mac: string,
): Promise<void> {
  const named = (await store.sparePorts(tx)).find((spare) => spare.address === address);
  if (!named) return;
  await tx.lock('network', named.network_id);
  const spares = (await store.sparePorts(tx)).filter((spare) => spare.network_id === named.network_id);
  if (spares.some((spare) => spare.boot_mac === mac)) return;
  // Otherwise anyone could have a neighbour's DHCP requests answered wrongly.
  if (!(await isMacFree(tx, named.network_id, mac))) return;
  const free = spares.filter((spare) => spare.boot_mac === null);
  const chosen = free.find((spare) => spare.id === named.id) ?? free[0];
  if (chosen) await updatePorts(net, tx, [chosen.id], { boot_mac: mac });
}
