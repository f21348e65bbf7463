import { existsSync } from 'node:fs';
import type { FileHandle } from 'node:fs/promises';
import { emptyNetworkState, type Fabric, type NetworkReach } from '../../protocol/index.ts';
import { AgentSetupError } from '../driver.ts';
import { OVS_PACKAGES, requirePrograms, run } from '../programs.ts';
import { reasonOf } from '../supervisor.ts';
import { checkedAddress } from './checked.ts';
import { findBootFiles, USUAL_IPXE_DIR } from './dhcp/boot-files.ts';
import { listOvs } from './fabric/ovsdb.ts';
import { Faults } from './faults.ts';
import { renderRuleset } from './firewall/ruleset.ts';
import { replacement } from './firewall/tables.ts';
import { dropIncoming, ipLink, isBridge, linkWithAddress, listLinks, openTap } from './links.ts';
import { desire } from './saved-state.ts';
import type { NetworkSettings } from './settings.ts';

async function orRefuse<Result>(problem: string, work: Promise<Result>): Promise<Result> {
  return work.catch((error) => {
    throw new AgentSetupError(`${problem}: ${reasonOf(error)}`);
  });
}

function requireBridges(
  mappings: ReadonlyMap<string, string>,
  kind: string,
  exists: (name: string) => boolean,
): void {
  for (const [physicalNetwork, bridge] of mappings) {
    if (exists(bridge)) continue;
    throw new AgentSetupError(`There is no ${kind} "${bridge}" for physical network "${physicalNetwork}".`);
  }
}

/** Makes interfaces that are gone again at once, to learn now what would otherwise fail the first boot. */
async function probeKernel(): Promise<{ hasVlans: boolean }> {
  const name = `berth${process.pid}`;
  let tap: FileHandle | undefined;
  try {
    tap = await openTap(name);
    await dropIncoming(name, 'everything');
    const vlan = ipLink('add', 'link', name, 'name', `${name}.1`, 'type', 'vlan', 'id', '1');
    return {
      hasVlans: await vlan.then(
        () => true,
        () => false,
      ),
    };
  } finally {
    await tap?.close();
  }
}

export async function requireFirewall(): Promise<void> {
  if (!existsSync('/proc/sys/net/bridge')) {
    throw new AgentSetupError('Security groups need the kernel module br_netfilter. Load it with modprobe.');
  }
  const faults = { segments: new Faults(), ports: new Faults() };
  const input = replacement(renderRuleset(desire(emptyNetworkState(), undefined), undefined, faults));
  await orRefuse('Cannot use nftables', run('nft', ['--check', '--file', '-'], { input }));
}

/** Returns the address in its canonical form. */
export async function requireOwnAddress(text: string): Promise<string> {
  const address = checkedAddress(text);
  if (await linkWithAddress(address)) return address;
  throw new AgentSetupError(`The tunnel address ${address} is not an address of this host.`);
}

export async function requireLinuxBridges({ bridges }: NetworkSettings): Promise<void> {
  const links = await listLinks();
  requireBridges(bridges, 'bridge', (name) => isBridge(links.get(name)));
}

export function requireTaps(): Promise<{ hasVlans: boolean }> {
  return orRefuse('Cannot make and filter tap interfaces', probeKernel());
}

async function linuxFabric(settings: NetworkSettings): Promise<Fabric> {
  const { bridges } = settings;
  await requireLinuxBridges(settings);
  const { hasVlans } = await requireTaps();
  const segmentTypes = hasVlans ? ['flat', 'vlan', 'vxlan'] : ['flat', 'vxlan'];
  return { kind: 'bridge', mappings: Object.fromEntries(bridges), segmentTypes };
}

export async function ovsFabric({ ovsBridges }: NetworkSettings): Promise<Fabric> {
  requirePrograms(OVS_PACKAGES);
  const { bridges } = await orRefuse('Cannot reach Open vSwitch', listOvs());
  requireBridges(ovsBridges, 'Open vSwitch bridge', (name) => bridges.has(name));
  const [first = ''] = ovsBridges.values();
  const details = { datapath_type: bridges.get(first)?.datapathType ?? 'system' };
  return { kind: 'ovs', mappings: Object.fromEntries(ovsBridges), segmentTypes: ['flat', 'vlan'], details };
}

export function requireOneToOne({ bridges, ovsBridges }: NetworkSettings): void {
  const networkOf = new Map<string, string>();
  for (const [network, bridge] of [...bridges, ...ovsBridges]) {
    if (bridges.has(network) && ovsBridges.has(network)) {
      throw new AgentSetupError(`Physical network "${network}" has both a Linux and an Open vSwitch bridge.`);
    }
    // Each physical network gives out its own segment ids, so two on one wire would mix their guests.
    const other = networkOf.get(bridge);
    if (other !== undefined) {
      throw new AgentSetupError(
        `Physical networks "${other}" and "${network}" share the bridge "${bridge}".`,
      );
    }
    networkOf.set(bridge, network);
  }
}

/** A gateway that boots no machines needs no iPXE, so its lack is no reason to refuse a start. */
export function inspectNetboot({ ipxeDir = USUAL_IPXE_DIR }: NetworkSettings): { fault?: string } {
  try {
    findBootFiles(ipxeDir);
    return {};
  } catch (error) {
    return { fault: reasonOf(error) };
  }
}

/** Tells what the host can carry. Throws `AgentSetupError` if it cannot do what the settings ask. */
export async function inspectNetwork(settings: NetworkSettings): Promise<NetworkReach> {
  const { bridges, ovsBridges, gateway } = settings;
  requireOneToOne(settings);
  const fabrics = [await linuxFabric(settings), ...(ovsBridges.size > 0 ? [await ovsFabric(settings)] : [])];
  const tunnelAddress = settings.tunnelAddress && (await requireOwnAddress(settings.tunnelAddress));
  await requireFirewall();
  return {
    physical: [...bridges.keys(), ...ovsBridges.keys()],
    overlay: tunnelAddress ? 'shared' : 'local',
    dataPlane: { fabrics, tunnelAddress, gateway, ...(gateway && { netboot: inspectNetboot(settings) }) },
  };
}
