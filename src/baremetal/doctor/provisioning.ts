import ipaddr from 'ipaddr.js';
import type { BootNetwork } from '../../network/index.ts';
import {
  type Check,
  codeOf,
  type Finding,
  failure,
  messageOf,
  runCheck,
  skippedCheck,
  warning,
} from '../../platform/index.ts';
import type { Baremetal, BaremetalSettings } from '../context.ts';
import { plainAddress } from '../ramdisk/addresses.ts';
import { bootUrl, introductionScript } from '../ramdisk/ipxe.ts';

const ANSWER_WITHIN_MS = 5000;

const URL_REMEDY = 'Give --provisioning-url an address that nodes reach, and see that --listen covers it.';
const NETWORK_REMEDY =
  'Make one flat or VLAN network with an IPv4 subnet and DHCP, for --provisioning-network.';
const GATEWAY_REMEDY =
  'Run berth agent with --gateway, a bridge on that physical network, and the package ipxe.';

function isLoopback(url: string): boolean {
  const { hostname } = new URL(url);
  const address = plainAddress(hostname);
  return address === undefined ? hostname === 'localhost' : ipaddr.parse(address).range() === 'loopback';
}

/** Asks for the script that every machine asks for first. */
async function examineUrl(settings: BaremetalSettings): Promise<Finding> {
  const { provisioningUrl: url } = settings;
  if (url === undefined) return failure('Berth runs without --provisioning-url.', URL_REMEDY);
  let script: string;
  try {
    const signal = AbortSignal.timeout(ANSWER_WITHIN_MS);
    script = await (await fetch(bootUrl(settings, 'ipxe'), { signal, redirect: 'manual' })).text();
  } catch (error) {
    const cause = (error instanceof Error && error.cause) || error;
    if (!/CERT|SIGNATURE/.test(codeOf(cause) ?? '')) {
      return failure(`The control plane cannot reach ${url}: ${messageOf(cause)}.`, URL_REMEDY);
    }
    const remedy = 'See that iPXE and the ramdisk trust that certificate.';
    return warning(
      `${url} has a certificate that the control plane does not trust: ${messageOf(cause)}.`,
      remedy,
    );
  }
  if (script !== introductionScript(settings)) {
    return failure(`${url} does not answer with Berth's boot script.`, URL_REMEDY);
  }
  if (isLoopback(url)) return warning(`${url} answers, but no other machine can reach it.`, URL_REMEDY);
  return `${url} serves the boot script, as seen from the control plane.`;
}

export function checkProvisioningUrl({ settings }: Baremetal): Promise<Check> {
  return runCheck('provisioning URL', URL_REMEDY, () => examineUrl(settings));
}

async function examineGateways({ db, networks }: Baremetal, network: BootNetwork): Promise<Finding> {
  const fit = network.fit({ nodeId: '', physicalNetwork: null, segmentTypes: ['flat', 'vlan'] });
  if (fit.obstacle !== undefined) return failure(`A node ${fit.obstacle}.`, NETWORK_REMEDY);
  const obstacle = await db.read((reader) => networks.bootObstacle(reader, network.id, fit.segmentId));
  if (obstacle !== undefined) return failure(`At present, ${obstacle}.`, GATEWAY_REMEDY);

  const gateways = await db.read((reader) => networks.bootGateways(reader, network.id, fit.segmentId));
  const namesOf = (isUp: boolean): string => {
    return gateways.flatMap((gateway) => (gateway.isUp === isUp ? [gateway.name] : [])).join(', ');
  };
  const [up, absent] = [namesOf(true), namesOf(false)];
  if (absent === '') return `DHCP and iPXE can come from ${up}.`;
  const report = up === '' ? failure : warning;
  return report(`The agent is not connected on ${absent}.`, 'Start it, or run berth doctor host there.');
}

/** The network, and the gateways that answer DHCP on it. */
export async function checkProvisioningNetwork(bm: Baremetal): Promise<Check[]> {
  const { provisioningNetwork: name } = bm.settings;
  let found: BootNetwork | undefined;
  const networkCheck = await runCheck('provisioning network', NETWORK_REMEDY, async () => {
    if (name === undefined) throw new Error('Berth runs without --provisioning-network.');
    found = await bm.db.read((reader) => bm.networks.findBootNetwork(reader, name));
    return `${name} has a subnet with DHCP.`;
  });
  const network = found;
  if (!network) return [networkCheck, skippedCheck('gateway', 'It needs the provisioning network.')];
  return [networkCheck, await runCheck('gateway', GATEWAY_REMEDY, () => examineGateways(bm, network))];
}
