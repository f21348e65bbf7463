// Things for a restarted agent to find: some that bear its mark, and some of the operator's that only look so.
import { OWN_GROUP } from '../../../src/agent/network/links.ts';

export const STALE = 'dead00000001';
const OPERATORS = '0be000000001';
const TABLES = ['ip berth', 'inet berth2', 'bridge berth_local'];

function addLinks({ machine }, id, vni, settings) {
  machine.ip(`link add brb${id} ${settings} type bridge`);
  const plugged = `${settings} master brb${id}`;
  machine.ip(`link add bvx${id} ${plugged} type vxlan id ${vni} dstport 4789`);
  machine.ip(`link add bvi${id} ${plugged} type veth peer name bvo${id}`);
  machine.ip(`link set bvo${id} ${settings}`);
  for (const prefix of ['bdh', 'brt'])
    machine.ip(`link add ${prefix}${id} ${plugged} type veth peer name ${prefix.toUpperCase()}${id}`);
}

export async function addStaleThings(host) {
  addLinks(host, STALE, 9001, `group ${OWN_GROUP} up`);
  for (const family of ['bridge', 'inet'])
    await host.machine.run(['nft', `add chain ${family} berth from_tap${STALE}`]);
  await host.ovs?.addPort('br-ovs', `bvo${STALE}`, 'tag=900', `external_ids:berth-segment=${STALE}`);
}

export async function addLookAlikes(host) {
  addLinks(host, OPERATORS, 9002, 'up');
  host.machine.ip(`tuntap add tap${OPERATORS} mode tap`);
  host.machine.ip(`link set tap${OPERATORS} up master brb${OPERATORS}`);
  for (const table of TABLES)
    await host.machine.run(['nft', `add table ${table}; add chain ${table} from_tap${OPERATORS}`]);
  await host.ovs?.addPort('br-ovs', `bvo${OPERATORS}`, 'tag=901');
}

/** Their indexes, handles and row ids would show if they had been made anew. */
export async function lookAlikesOn({ machine, ovs }) {
  const links = machine
    .links()
    .filter(({ ifname }) => ifname.endsWith(OPERATORS))
    .map(({ ifindex, ifname, master, mtu, group, flags }) => {
      return { ifindex, ifname, master, mtu, group, isUp: flags.includes('UP') };
    });
  const tables = await Promise.all(
    TABLES.map((table) => machine.run(['nft', '--handle', `list table ${table}`])),
  );
  const port = await ovs?.vsctl(`--columns=_uuid,tag,trunks,external_ids list Port bvo${OPERATORS}`);
  return { links, tables, port };
}

/** The names of a host's interfaces and Open vSwitch ports, and all its rules. */
export async function everythingOn({ machine, ovs }) {
  const parts = [
    ...machine.linkNames(),
    await machine.run(['nft', 'list ruleset']),
    await ovs?.vsctl('show'),
  ];
  return parts.join('\n');
}

/** The first letters of each interface that is marked as Berth's. */
export function ownLinksOn({ machine }) {
  const links = machine.links().filter(({ group }) => group === OWN_GROUP);
  return links
    .map(({ ifname }) => ifname.slice(0, 3))
    .sort()
    .join(' ');
}
