import { badRequest } from '../../platform/index.ts';
import type { BaremetalSettings } from '../context.ts';
import type { Node } from '../nodes/node.ts';
import { checkConfigDrive } from './config-drive.ts';
import { checkImage } from './image-info.ts';
import { kernelParametersOf } from './ipxe.ts';
import { rootDeviceOf } from './root-device.ts';

const NEEDED_SETTINGS = [
  ['provisioningUrl', '--provisioning-url'],
  ['deployKernel', '--deploy-kernel'],
  ['deployRamdisk', '--deploy-ramdisk'],
] as const;

/** What Ironic would act on, with why Berth does not. */
const REFUSED_FIELDS = [
  ['driver_info', 'deploy_kernel', 'every node boots the file of --deploy-kernel'],
  ['driver_info', 'deploy_ramdisk', 'every node boots the file of --deploy-ramdisk'],
  ['instance_info', 'kernel_append_params', 'a whole-disk image has its own command line'],
  ['properties', 'skip_block_devices', 'Berth erases every disk'],
] as const;

/** Throws a 400 that names what the node or the site lacks for the job. */
export function checkJob(settings: BaremetalSettings, node: Node, job: 'deploy' | 'clean' | 'inspect'): void {
  const missing = NEEDED_SETTINGS.filter(([name]) => !settings[name]).map(([, option]) => option);
  if (missing.length > 0) {
    throw badRequest(`No node can boot the ramdisk, as Berth was started without ${missing.join(', ')}.`);
  }
  for (const [group, field, reason] of REFUSED_FIELDS) {
    if (node[group][field]) throw badRequest(`Remove ${group}.${field} from the node: ${reason}.`);
  }
  kernelParametersOf(settings, node);
  if (job !== 'deploy') return;
  rootDeviceOf(node);
  checkImage(node);
  checkConfigDrive(node.deployment?.configDrive ?? null);
}
