import {
  type Check,
  type Finding,
  failure,
  hasFailed,
  messageOf,
  runCheck,
  skippedCheck,
  warning,
} from '../../platform/index.ts';
import { BmcRefusal } from '../bmc/bmc.ts';
import type { Baremetal } from '../context.ts';
import { isPhysical } from '../nodes/hardware-types.ts';
import { labelOf, type Node } from '../nodes/node.ts';
import { portsOfNode } from '../nodes/store.ts';
import { sql } from '../schema.ts';
import { checkProvisioningNetwork, checkProvisioningUrl } from './provisioning.ts';
import { checkRamdiskFiles } from './ramdisk-files.ts';

const SETTINGS_REMEDY = "Mend the BMC's settings in the rack's file and import it again, or in driver_info.";
const SILENCE_REMEDY = "Check the BMC's address, its cable and power, and the route from the control plane.";
const BOOT_REMEDY = "Mend the node's settings or its ports, or the site's switch plan.";

/** A cloud with no nodes yet is being made ready for some. */
async function needsNoSite({ db, settings }: Baremetal): Promise<boolean> {
  const { provisioningNetwork, provisioningUrl, deployKernel, deployRamdisk } = settings;
  if (provisioningNetwork ?? provisioningUrl ?? deployKernel ?? deployRamdisk) return false;
  const kinds = await db.read((reader) =>
    sql(reader).selectFrom('nodes').select('driver').distinct().execute(),
  );
  return kinds.length > 0 && !kinds.some(isPhysical);
}

/** What every physical node needs. */
export async function checkSite(bm: Baremetal): Promise<Check[]> {
  if (await needsNoSite(bm)) return [skippedCheck('provisioning', 'No node is a physical machine.')];
  return [
    ...(await checkRamdiskFiles(bm.settings)),
    await checkProvisioningUrl(bm),
    ...(await checkProvisioningNetwork(bm)),
  ];
}

async function examineBmc(bm: Baremetal, node: Node): Promise<Finding> {
  const bmc = bm.hardware.bmcOf(node);
  try {
    return `It takes the login, and reads ${await bmc.readPower(new AbortController().signal)}.`;
  } catch (error) {
    return failure(messageOf(error), error instanceof BmcRefusal ? SETTINGS_REMEDY : SILENCE_REMEDY);
  }
}

async function examineBoot(bm: Baremetal, node: Node): Promise<Finding> {
  bm.hardware.ramdiskOf(node).check(node, 'inspect');
  const ports = await bm.db.read(async (reader) => {
    await bm.networks.checkProvisioning(reader, node, 'inspect');
    return portsOfNode(reader, node.id);
  });
  if (ports.length > 0) return 'Its ports and settings would let it boot the ramdisk.';
  return warning('It has no port, so it can only be inspected.', 'Inspect it, or add a port with its MAC.');
}

/** A fault of the site is told once, and not again for each node. */
async function checkBoot(bm: Baremetal, node: Node, name: string): Promise<Check> {
  const shared = [...(await checkRamdiskFiles(bm.settings)), ...(await checkProvisioningNetwork(bm))];
  if (hasFailed(...shared) || !bm.settings.provisioningUrl)
    return skippedCheck(name, 'The site is not ready.');
  return runCheck(name, BOOT_REMEDY, () => examineBoot(bm, node));
}

/** The BMC is only asked for the power state, and its answer is not stored. */
export async function checkNode(bm: Baremetal, node: Node): Promise<Check[]> {
  const label = labelOf(node);
  const checks = [await runCheck(`${label} BMC`, SETTINGS_REMEDY, () => examineBmc(bm, node))];
  if (isPhysical(node)) checks.push(await checkBoot(bm, node, `${label} boot`));

  // An operator who has put a node into maintenance knows that it may be broken.
  if (!node.maintenance || node.fault !== null) return checks;
  return checks.map((check) => {
    if (!hasFailed(check)) return check;
    return { ...check, status: 'warning', detail: `${check.detail} The node is in maintenance.` };
  });
}
