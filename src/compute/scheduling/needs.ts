import { type Group, type Needs, NO_TERMS } from '../../placement/index.ts';
import { type ApiError, badRequest, unsupported } from '../../platform/index.ts';
import type { Compute } from '../context.ts';
import { deviceGroupsOf } from '../devices/index.ts';
import type { Flavor } from '../flavors/index.ts';
import type { StoredImage } from '../servers/store.ts';

export const GIB = 1024 ** 3;

const GROUP_SPEC = /^(resources|trait)([\w-]*):(.*)$/s;
const LEDGER_NAME = /^[A-Z0-9_]+$/;
const AMOUNT = /^\s*\d{1,9}\s*$/;
const IMAGE_TRAIT = 'trait:';
/** Nova builds these into the guest. Berth could only count them. */
const UNDELIVERED = new Set(['PCPU', 'VGPU', 'VGPU_DISPLAY_HEAD', 'MEM_ENCRYPTION_CONTEXT']);

export interface ServerNeeds extends Needs {
  /** Those of `groups` that stand for PCI devices. */
  readonly devices: readonly Group[];
}

interface Draft {
  readonly resources: Map<string, number>;
  readonly required: Set<string>;
  readonly forbidden: Set<string>;
}

/** By suffix. */
type Drafts = Map<string, Draft>;

/** A flavor with no root disk gets one the size of the image, and the ledger counts that too. */
function hardwareOf(flavor: Flavor, image: StoredImage): Map<string, number> {
  const rootDiskGb = flavor.rootDiskGb || Math.max(1, Math.ceil(image.virtualSizeBytes / GIB));
  return new Map([
    ['VCPU', flavor.vcpus],
    ['MEMORY_MB', flavor.memoryMb],
    ['DISK_GB', rootDiskGb + flavor.ephemeralDiskGb + Math.ceil(flavor.swapMb / 1024)],
  ]);
}

function draftOf(drafts: Drafts, suffix: string): Draft {
  const draft = drafts.get(suffix) ?? { resources: new Map(), required: new Set(), forbidden: new Set() };
  drafts.set(suffix, draft);
  return draft;
}

function invalidSpec(key: string, value: string, reason: string): ApiError {
  return badRequest(`Invalid flavor extra spec ${key}=${value}: ${reason}.`);
}

function readSpecs(drafts: Drafts, specs: Flavor['extraSpecs']): void {
  for (const [key, value] of Object.entries(specs)) {
    const [, kind, suffix = '', name = ''] = GROUP_SPEC.exec(key) ?? [];
    if (kind === undefined) continue;
    if (!LEDGER_NAME.test(name)) throw invalidSpec(key, value, 'a name has only A to Z, digits and _');
    const draft = draftOf(drafts, suffix);
    if (kind === 'resources') {
      if (!AMOUNT.test(value)) throw invalidSpec(key, value, 'the amount must be a whole number');
      if (UNDELIVERED.has(name) && Number(value) > 0)
        throw unsupported(`the flavor extra spec ${key}=${value}`);
      draft.resources.set(name, Number(value));
    } else if (value === 'required' || value === 'forbidden') draft[value].add(name);
    else throw invalidSpec(key, value, 'a trait is either required or forbidden');
  }
}

function readImageTraits({ required }: Draft, properties: StoredImage['properties'] = {}): void {
  for (const [key, value] of Object.entries(properties)) {
    if (!key.startsWith(IMAGE_TRAIT)) continue;
    const name = key.slice(IMAGE_TRAIT.length);
    if (value !== 'required' || !LEDGER_NAME.test(name)) {
      throw badRequest(`Invalid image property ${key}=${value}: the form is trait:TRAIT_NAME=required.`);
    }
    required.add(name);
  }
}

/** An extra spec may claim more than the guest gets. With less, the guest would use what the ledger holds for free. */
function addHardware(drafts: Drafts, hardware: ReadonlyMap<string, number>): void {
  for (const [resourceClass, amount] of hardware) {
    const overrides = [...drafts.values()].flatMap(({ resources }) => resources.get(resourceClass) ?? []);
    const total = overrides.reduce((sum, each) => sum + each, 0);
    if (overrides.length === 0) draftOf(drafts, '').resources.set(resourceClass, amount);
    else if (total < amount) {
      throw badRequest(
        `The flavor's extra specs claim ${total} ${resourceClass}, but its guest would use ${amount}. ` +
          'A virtual machine must claim all that it uses.',
      );
    }
  }
}

function groupOf(suffix: string, { resources, required, forbidden }: Draft): Group {
  const contested = [...required].find((name) => forbidden.has(name));
  if (contested) throw badRequest(`The image requires the trait ${contested}, which the flavor forbids.`);
  return {
    suffix,
    resources: new Map([...resources].filter(([, amount]) => amount > 0)),
    traits: { required: [...required].map((name) => [name]), forbidden: [...forbidden] },
    aggregates: NO_TERMS,
    inTree: undefined,
  };
}

function asksForAnything({ resources, traits }: Group): boolean {
  return resources.size + traits.required.length + traits.forbidden.length > 0;
}

/** What the extra specs and the image ask for by themselves, by suffix. */
export function askedGroupsOf(flavor: Flavor, image: StoredImage): Group[] {
  const drafts: Drafts = new Map();
  readImageTraits(draftOf(drafts, ''), image.properties);
  readSpecs(drafts, flavor.extraSpecs);
  return [...drafts].map(([suffix, draft]) => groupOf(suffix, draft)).filter(asksForAnything);
}

/** All that a server asks of the ledger. Throws a 400 for an extra spec or image property that makes no sense. */
export function needsOf(compute: Compute, flavor: Flavor, image: StoredImage): ServerNeeds {
  const drafts: Drafts = new Map();
  const hardware = hardwareOf(flavor, image);
  readImageTraits(draftOf(drafts, ''), image.properties);
  readSpecs(drafts, flavor.extraSpecs);
  addHardware(drafts, hardware);
  const groups = [...drafts].map(([suffix, draft]) => groupOf(suffix, draft)).filter(asksForAnything);

  const { group_policy: policy = 'none' } = flavor.extraSpecs;
  if (policy !== 'none' && policy !== 'isolate' && groups.length > 1) {
    throw invalidSpec('group_policy', policy, 'it is either none or isolate');
  }
  const devices = deviceGroupsOf(compute, flavor);
  const deviceClasses = devices.flatMap((device) => [...device.resources.keys()]);
  return {
    groups: [...groups, ...devices],
    devices,
    isolate: policy === 'isolate',
    managedClasses: new Set([...hardware.keys(), ...deviceClasses]),
  };
}
