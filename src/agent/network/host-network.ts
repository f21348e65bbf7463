import { type FileHandle, open } from 'node:fs/promises';
import type { Nic } from '../../protocol/index.ts';
import { AgentSetupError } from '../driver.ts';
import {
  attachTap,
  disableIpv6,
  dropIncoming,
  ipLink,
  type Link,
  listLinks,
  OWN_GROUP,
  shortId,
} from './links.ts';

const TUN_DEVICE = '/dev/net/tun';

const tapName = (nic: Nic): string => `tap${shortId(nic.portId)}`;
/** It names the guest, as a port may have passed to a new guest before the old one is destroyed. */
const tapAlias = (guestId: string, nic: Nic): string => `berth guest ${guestId} port ${nic.portId}`;
const privateBridgeName = (nic: Nic): string => `brb${shortId(nic.networkId)}`;
const bridgeAlias = (nic: Nic): string => `berth network ${nic.networkId}`;

/** A crash may have come before the alias was set. */
function isOwn(link: Link | undefined, alias: string): boolean {
  return link?.group === OWN_GROUP && (link.ifalias ?? alias) === alias;
}

function isBridge(link: Link | undefined): link is Link {
  return link?.linkinfo?.info_kind === 'bridge';
}

function stranger(name: string): Error {
  return new Error(`Interface ${name} already exists on the host and belongs to something else.`);
}

/** Connects guests to the operator's bridges, and to private bridges that it makes. */
export class HostNetwork {
  readonly #bridges: ReadonlyMap<string, string>;
  /** Changes go one at a time, so that a bridge is not removed just as a tap joins it. */
  #queue: Promise<unknown> = Promise.resolve();

  static async open(bridges: Readonly<Record<string, string>>): Promise<HostNetwork> {
    const links = await listLinks();
    for (const [physicalNetwork, bridge] of Object.entries(bridges)) {
      if (isBridge(links.get(bridge))) continue;
      throw new AgentSetupError(`There is no bridge "${bridge}" for physical network "${physicalNetwork}".`);
    }
    await requireTaps();
    return new HostNetwork(new Map(Object.entries(bridges)));
  }

  private constructor(bridges: ReadonlyMap<string, string>) {
    this.#bridges = bridges;
  }

  get physicalNetworks(): string[] {
    return [...this.#bridges.keys()];
  }

  /** Makes the NIC's tap and joins it to its bridge. The tap lasts while any process has it open. */
  plug(guestId: string, nic: Nic): Promise<FileHandle> {
    return this.#inTurn(async () => {
      const links = await listLinks();
      const name = tapName(nic);
      if (links.has(name)) throw stranger(name);
      const bridge = await this.#bridgeFor(nic, links);
      const tap = await open(TUN_DEVICE, 'r+');
      try {
        await attachTap(tap.fd, name);
        await disableIpv6(name);
        await dropIncoming(name, 'bridgeControl');
        // A bridge takes the lowest address among its ports, so the tap's is high. It must not be the guest's.
        const address = (nic.macAddress.startsWith('fe') ? 'fa' : 'fe') + nic.macAddress.slice(2);
        const settings = ['group', OWN_GROUP, 'alias', tapAlias(guestId, nic), 'address', address];
        await ipLink('set', 'dev', name, ...settings, 'mtu', String(bridge.mtu));
        await ipLink('set', 'dev', name, 'master', bridge.name, 'up');
        return tap;
      } catch (error) {
        await tap.close();
        throw error;
      }
    });
  }

  /** Call once QEMU is gone. Removes any tap that outlived it, and the private bridges left empty. */
  unplug(guestId: string, nics: readonly Nic[]): Promise<void> {
    return this.#inTurn(async () => {
      if (nics.length === 0) return;
      const links = await listLinks();
      const remove = async (name: string): Promise<void> => {
        await ipLink('delete', 'dev', name).catch(async (error) => {
          if ((await listLinks()).has(name)) throw error;
        });
        links.delete(name);
      };
      for (const nic of nics) {
        if (isOwn(links.get(tapName(nic)), tapAlias(guestId, nic))) await remove(tapName(nic));
        const bridge = privateBridgeName(nic);
        const inUse = [...links.values()].some((link) => link.master === bridge);
        if (isOwn(links.get(bridge), bridgeAlias(nic)) && !inUse) await remove(bridge);
      }
    });
  }

  /** The bridge to join, and the MTU that a tap on it must have. */
  async #bridgeFor(nic: Nic, links: Map<string, Link>): Promise<{ name: string; mtu: number }> {
    if (nic.segment.type === 'vxlan') return { name: await ensurePrivateBridge(nic, links), mtu: nic.mtu };
    const { physicalNetwork } = nic.segment;
    const bridge = links.get(this.#bridges.get(physicalNetwork) ?? '');
    if (!isBridge(bridge))
      throw new Error(`The host has no bridge for physical network "${physicalNetwork}".`);
    if (bridge.mtu < nic.mtu) {
      throw new Error(
        `The network's MTU is ${nic.mtu}, but bridge ${bridge.ifname} carries only ${bridge.mtu}.`,
      );
    }
    // A tap with a smaller MTU would lower the bridge's. The guest is told the network's own.
    return { name: bridge.ifname, mtu: bridge.mtu };
  }

  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    const result = this.#queue.then(work);
    this.#queue = result.catch(() => {});
    return result;
  }
}

async function ensurePrivateBridge(nic: Nic, links: Map<string, Link>): Promise<string> {
  const name = privateBridgeName(nic);
  const existing = links.get(name);
  if (existing && !isOwn(existing, bridgeAlias(nic))) throw stranger(name);
  if (existing?.flags.includes('UP')) return name;
  if (!existing)
    await ipLink('add', 'name', name, 'group', OWN_GROUP, 'type', 'bridge', 'mcast_snooping', '0');
  // Linux answers for all of its addresses on any interface, even on one that has none.
  await dropIncoming(name, 'everything');
  await disableIpv6(name);
  await ipLink('set', 'dev', name, 'alias', bridgeAlias(nic), 'up');
  return name;
}

/** Makes a tap that is gone again at once, to learn now what would otherwise fail the first boot. */
async function requireTaps(): Promise<void> {
  const name = `berth${process.pid}`;
  let tap: FileHandle | undefined;
  try {
    tap = await open(TUN_DEVICE, 'r+');
    await attachTap(tap.fd, name);
    await dropIncoming(name, 'everything');
  } catch (error) {
    throw new AgentSetupError(`Cannot make and filter tap interfaces: ${(error as Error).message}`);
  } finally {
    await tap?.close();
  }
}
