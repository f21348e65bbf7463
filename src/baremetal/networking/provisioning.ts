import type { BindingNic, BootNetwork, NetbootRequest, NodePorts } from '../../network/index.ts';
import { badRequest, type Reader } from '../../platform/index.ts';
import type { Segment } from '../../protocol/index.ts';
import type { BaremetalSettings } from '../context.ts';
import { labelOf, type Node } from '../nodes/node.ts';
import { type NodePort, portsOfNode } from '../nodes/store.ts';
import { bootUrl } from '../ramdisk/ipxe.ts';
import { bindingNicOf, isSwitched } from './carriers.ts';

/** One more than it needs, as a stray PXE client may take one. */
const SPARES_OF_NODE = 2;

/** How a physical node would boot the ramdisk. */
export interface BootPlan {
  readonly request: NetbootRequest;
  /** The NICs that lead to the provisioning network. None if the node has no known NIC. */
  readonly cables: readonly { readonly nic: NodePort; readonly segment: Segment }[];
  readonly segmentIds: readonly string[];
}

function planForUnknown(settings: BaremetalSettings, node: Node, network: BootNetwork): BootPlan {
  if (isSwitched(node)) {
    throw badRequest(`Node ${labelOf(node)} has no port, so Berth knows of no switch port to set for it.`);
  }
  const nic = bindingNicOf(node, null);
  const fit = network.fit(nic);
  if (fit.obstacle !== undefined) throw outOfReach(node, fit.obstacle);
  const nics = Array.from({ length: SPARES_OF_NODE }, () => ({ ...nic, macAddress: null }));
  // iPXE fills in the MAC.
  const scriptUrl = bootUrl(settings, `newcomer?mac=\${netX/mac}`);
  return { request: { nodeId: node.id, network, scriptUrl, nics }, cables: [], segmentIds: [fit.segmentId] };
}

function outOfReach(node: Node, obstacle: string): Error {
  return badRequest(`Node ${labelOf(node)} cannot boot from the provisioning network: it ${obstacle}.`);
}

/** Throws a 400 that says why there is none. */
export async function planBoot(
  ports: NodePorts,
  settings: BaremetalSettings,
  reader: Reader,
  node: Node,
): Promise<BootPlan> {
  if (settings.provisioningNetwork === undefined || settings.provisioningUrl === undefined) {
    throw badRequest(
      'A physical node needs Berth to run with --provisioning-network and --provisioning-url.',
    );
  }
  const network = await ports.findBootNetwork(reader, settings.provisioningNetwork);
  const all = await portsOfNode(reader, node.id);
  if (all.length === 0) return planForUnknown(settings, node, network);

  const nicOf = (nic: NodePort): BindingNic => bindingNicOf(node, nic.physical_network);
  const fits = all.filter((nic) => nic.pxe_enabled).map((nic) => ({ nic, ...network.fit(nicOf(nic)) }));
  const cables = fits.filter((fit) => fit.obstacle === undefined);
  if (cables.length === 0) throw outOfReach(node, fits[0]?.obstacle ?? 'has no port with pxe_enabled');
  const nics = cables.map(({ nic }) => ({ ...nicOf(nic), macAddress: nic.address }));
  const request = { nodeId: node.id, network, scriptUrl: bootUrl(settings, 'ipxe'), nics };
  return { request, cables, segmentIds: cables.map((cable) => cable.segmentId) };
}
