import { type Host, reachOf } from '../../fleet/index.ts';
import type { Reader, Transaction } from '../../platform/index.ts';
import { assignAddresses, releaseAddresses } from '../addresses/addresses.ts';
import { swapBindings } from '../bindings/bindings.ts';
import { decideBinding, type PortToBind } from '../bindings/decide.ts';
import { type BindingRow, bindingsOf, segmentUses } from '../bindings/store.ts';
import type { NetworkContext } from '../context.ts';
import type { Gateway } from '../node-ports.ts';
import { loadSite, makePort, removePorts, UNATTACHED } from '../ports/lifecycle.ts';
import { updatePorts } from '../ports/store.ts';
import { NO_PROJECT } from '../resource/standard.ts';
import { lockGatewayHosts } from '../routers/locks.ts';
import { segmentsOn } from '../segments/store.ts';
import { type SubnetRow, subnetsOn } from '../subnets/store.ts';
import * as store from './store.ts';

// A segment that has cabled nodes has an anchor: a port that is bound to the gateway which answers their DHCP. So the
// gateway's switch port gets the VLAN as it does for any binding. While a node boots from the segment, the anchor also
// has the address of the TFTP server.

const ANCHOR_OWNER = 'network:dhcp';

export interface Duty {
  readonly networkId: string;
  readonly segmentId: string;
  readonly boots: boolean;
}

/** Stands for a port that Berth has yet to make. */
export function plainPort(networkId: string, id = ''): PortToBind {
  return { id, network_id: networkId, admin_state_up: 1, port_security_enabled: 0, vnic_type: 'normal' };
}

export function bootSubnetOf(subnets: readonly SubnetRow[]): SubnetRow | undefined {
  return subnets.find((subnet) => subnet.ip_version === 4 && subnet.enable_dhcp === 1);
}

function unfitnessOf({ report, forcedDown }: Host, boots: boolean): string | undefined {
  if (forcedDown) return 'is forced down';
  if (!boots) return undefined;
  const netboot = report.networks.dataPlane?.netboot;
  if (!netboot) return 'cannot boot machines (the agent is too old)';
  return netboot.fault && `cannot boot machines (${netboot.fault})`;
}

/** The binding that the anchor would get on each gateway. One that is unfit has a failure. */
async function candidates(
  { fleet }: NetworkContext,
  reader: Reader,
  { networkId, segmentId, boots }: Duty,
  portId?: string,
): Promise<BindingRow[]> {
  const port = plainPort(networkId, portId);
  const uses = (await segmentUses(reader, [port])).filter((use) => use.id === segmentId);
  return fleet.directory
    .all()
    .filter((host) => !host.simulated && host.report.networks.dataPlane?.gateway)
    .map((host) => {
      const binding = decideBinding(port, uses, reachOf(host));
      const unfitness = unfitnessOf(host, boots);
      return { ...binding, failure: binding.failure ?? unfitness ?? null };
    });
}

/** Nothing if some gateway could do the duty, though it may be down. */
export async function gatewayObstacle(
  net: NetworkContext,
  reader: Reader,
  duty: Duty,
): Promise<string | undefined> {
  const bindings = await candidates(net, reader, duty);
  if (bindings.some(({ failure }) => failure === null)) return undefined;
  const reasons = bindings.map(({ host, failure }) => `${host} ${failure}`).join('; ');
  return `no gateway can answer DHCP on network ${duty.networkId}: ${reasons || 'no agent runs with --gateway'}`;
}

/** Those that could do the duty. */
export async function fitGateways(net: NetworkContext, reader: Reader, duty: Duty): Promise<Gateway[]> {
  const { directory, agents } = net.fleet;
  const fit = (await candidates(net, reader, duty)).filter(({ failure }) => failure === null);
  const hosts = fit.flatMap(({ host }) => directory.byName(host) ?? []);
  return hosts.map((host) => ({ name: host.name, isUp: agents.liveness(host) === 'up' }));
}

/** As with a router, a silent gateway may still be answering, so it keeps the anchor until it is forced down. */
async function place(net: NetworkContext, tx: Transaction, duty: Duty, anchor: store.Anchor): Promise<void> {
  const fit = (await candidates(net, tx, duty, anchor.id)).filter(({ failure }) => failure === null);
  if (fit.some(({ host }) => host === anchor.host)) return;
  const live = fit.filter(({ host }) => net.fleet.findLiveHost(host));
  if (anchor.host === null && live.length === 0) return;
  await swapBindings(net, tx, await bindingsOf(tx, [anchor.id]), live.slice(0, 1));
}

async function makeAnchor(net: NetworkContext, tx: Transaction, duty: Duty): Promise<store.Anchor> {
  const site = await loadSite(tx, 'operator', duty.networkId);
  const columns = {
    ...UNATTACHED,
    role: 'anchor',
    device_id: duty.segmentId,
    device_owner: ANCHOR_OWNER,
  } as const;
  const port = await makePort(net, tx, site, { projectId: NO_PROJECT, fixedIps: [] }, columns);
  return { ...port, host: null, address: null };
}

async function settleAddress(
  net: NetworkContext,
  tx: Transaction,
  { networkId, boots }: Duty,
  anchor: store.Anchor,
): Promise<void> {
  if (boots === (anchor.address !== null)) return;
  const subnet = boots ? bootSubnetOf(await subnetsOn(tx, [networkId])) : undefined;
  if (subnet) await assignAddresses(tx, anchor, [{ subnets: [subnet] }]);
  else await releaseAddresses(tx, [anchor.id]);
  await updatePorts(net, tx, [anchor.id], {});
}

/** Gives the locked networks the anchors that their nodes need, and no others. */
export async function settleAnchors(
  net: NetworkContext,
  tx: Transaction,
  networkIds: readonly string[],
): Promise<void> {
  for (const networkId of networkIds) {
    const wanted = await store.cabledSegments(tx, networkId);
    const segmentIds = (await segmentsOn(tx, [networkId])).map((segment) => segment.id);
    const anchors = await store.anchorsOf(tx, segmentIds);
    for (const anchor of anchors) {
      if (!wanted.some(({ id }) => id === anchor.device_id)) await removePorts(net, tx, [anchor.id]);
    }
    for (const { id: segmentId, boots } of wanted) {
      const duty = { networkId, segmentId, boots: boots === 1 };
      const found = anchors.find((anchor) => anchor.device_id === segmentId);
      const anchor = found ?? (await makeAnchor(net, tx, duty));
      await settleAddress(net, tx, duty, anchor);
      await place(net, tx, duty, anchor);
    }
  }
}

/** For a change of the hosts, which may have helped or stranded any anchor. */
export async function settleAllAnchors(net: NetworkContext, tx: Transaction): Promise<void> {
  await lockGatewayHosts(tx);
  const networkIds = [...new Set((await store.allAnchors(tx)).map((anchor) => anchor.network_id))];
  await tx.lock('network', networkIds);
  await settleAnchors(net, tx, networkIds);
}
