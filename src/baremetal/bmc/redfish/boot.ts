import type { BootChoice, BootDevice } from '../bmc.ts';
import type { Reply } from './connection.ts';
import { listAt, textAt } from './json.ts';
import { readSystem, type System } from './system.ts';

const TARGETS: Readonly<Record<BootDevice, string>> = {
  pxe: 'Pxe',
  disk: 'Hdd',
  cdrom: 'Cd',
  bios: 'BiosSetup',
};
const MODES = { bios: 'Legacy', uefi: 'UEFI' } as const;
const PRECONDITION_FAILED = 412;

export const BOOT_DEVICES = Object.keys(TARGETS) as BootDevice[];

export function bootChoiceOf({ body }: System): BootChoice | null {
  const enabled = textAt(body, 'Boot', 'BootSourceOverrideEnabled');
  const target = textAt(body, 'Boot', 'BootSourceOverrideTarget');
  const device = BOOT_DEVICES.find((candidate) => TARGETS[candidate] === target);
  return device && enabled !== 'Disabled' ? { device, persistent: enabled === 'Continuous' } : null;
}

async function patch({ service, link, etag }: System, body: object): Promise<Reply> {
  const sendWith = (tag: string | undefined): Promise<Reply> =>
    service.send({ method: 'PATCH', link, body, headers: tag ? { 'If-Match': tag } : {} });
  const reply = await sendWith(etag);
  if (reply.status !== PRECONDITION_FAILED) return reply;
  const fresh = (await readSystem(service, link)).etag;
  // If the system has not changed, this is one of the BMCs that give a weak tag and match only its strong form.
  return sendWith(fresh === etag ? fresh?.replace(/^W\//, '') : fresh);
}

/** Some BMCs have no mode, and others refuse any write of it, even of the same value. */
function modeChange({ body }: System, mode: 'bios' | 'uefi' | undefined): Record<string, string> | undefined {
  const current = textAt(body, 'Boot', 'BootSourceOverrideMode');
  if (mode === undefined || current === undefined || current === MODES[mode]) return undefined;
  return { BootSourceOverrideMode: MODES[mode] };
}

export async function overrideBoot(
  system: System,
  { device, persistent }: BootChoice,
  mode: 'bios' | 'uefi' | undefined,
): Promise<void> {
  const { service, body } = system;
  const boot = {
    BootSourceOverrideTarget: TARGETS[device],
    BootSourceOverrideEnabled: persistent ? 'Continuous' : 'Once',
    ...modeChange(system, mode),
  };
  for (const [property, value] of Object.entries(boot)) {
    const allowed = listAt(body, 'Boot', `${property}@Redfish.AllowableValues`);
    if (allowed?.length && !allowed.includes(value)) {
      throw service.refusal(`has no ${property} of ${value}, only ${allowed.join(', ')}`);
    }
  }
  service.check(await patch(system, { Boot: boot }), 'set the boot device');
  if (mode === undefined || 'BootSourceOverrideMode' in boot) return;

  // Some BMCs go back to their default mode whenever the device changes.
  const after = await readSystem(service, system.link);
  const repair = modeChange(after, mode);
  if (repair) service.check(await patch(after, { Boot: repair }), 'set the boot mode');
}
