import { badRequest, Reply } from '../../platform/index.ts';
import type { BaremetalSettings } from '../context.ts';
import type { Node } from '../nodes/node.ts';

export const BOOT_PATH = '/berth/v1/boot';

/** The first version with agent tokens. Naming it spares the agent a question whose failure would drop the token. */
export const AGENT_API_VERSION = '1.62';

/** Nothing that iPXE would expand, or take for a comment or the end of the command. */
const KERNEL_PARAMETER = /^\w[\w.,:=/@%+~[\]-]*$/;

/** UEFI goes on to its next boot device only after a failure. */
const LEAVE = 'exit 1';

export function bootUrl({ provisioningUrl }: BaremetalSettings, path: string): string {
  return `${provisioningUrl}${BOOT_PATH}/${path}`;
}

function wordsOf(source: string, text: unknown): string[] {
  if (typeof text !== 'string') throw badRequest(`${source} must be text.`);
  const words = text.split(' ').filter((word) => word !== '');
  const bad = words.find((word) => word !== '%default%' && !KERNEL_PARAMETER.test(word));
  if (bad)
    throw badRequest(`${source} has ${JSON.stringify(bad)}, which cannot go on a kernel's command line.`);
  return words;
}

/** The operator's part of the command line. Throws a 400 if it is not safe in a script. */
export function kernelParametersOf(settings: BaremetalSettings, node?: Node): string[] {
  const site = wordsOf('--kernel-parameters', settings.kernelParameters ?? '');
  const own = wordsOf(
    'driver_info.kernel_append_params',
    node?.driver_info.kernel_append_params ?? '%default%',
  );
  return own.flatMap((word) => (word === '%default%' ? site : [word]));
}

function script(...lines: string[]): string {
  return ['#!ipxe', ...lines, ''].join('\n');
}

export function scriptReply(body: string): Reply {
  return new Reply({ headers: { 'content-type': 'text/plain', 'cache-control': 'no-store' }, body });
}

/** DHCP gives every machine the same URL, so the first script has it say which it is. It asks until Berth answers. */
export function introductionScript(settings: BaremetalSettings): string {
  return script(
    ':ask',
    `imgfetch --name answer ${bootUrl(settings, 'ipxe')}?mac=\${netX/mac} && goto obey ||`,
    'sleep 5',
    'goto ask',
    ':obey',
    `chain --autofree answer || ${LEAVE}`,
  );
}

export function diskScript(): string {
  return script('echo Berth has no work for this machine', LEAVE);
}

/** It never gives up, as the disk may hold the last tenant's system. The deadline of the job cuts the power. */
export function ramdiskScript(settings: BaremetalSettings, node: Node | undefined, mac: string): string {
  const parameters = [
    ...kernelParametersOf(settings, node),
    'initrd=ramdisk',
    `BOOTIF=${mac}`,
    `ipa-api-url=${settings.provisioningUrl}/baremetal`,
    `ipa-ironic-api-version=${AGENT_API_VERSION}`,
    `ipa-inspection-callback-url=${bootUrl(settings, 'inventory')}`,
    'ipa-inspection-collectors=default,pci-devices',
  ];
  return script(
    ':load',
    'imgfree',
    `kernel ${bootUrl(settings, 'kernel')} ${parameters.join(' ')} || goto retry`,
    `initrd ${bootUrl(settings, 'ramdisk')} || goto retry`,
    'boot || goto retry',
    ':retry',
    'sleep 5',
    'goto load',
  );
}
