import { badRequest } from '../../platform/index.ts';
import { quote } from '../bmc/quote.ts';
import { bootModeOf } from '../nodes/boot-mode.ts';
import type { Json, Node } from '../nodes/node.ts';
import { encodeConfigDrive } from './config-drive.ts';
import { imageInfoOf } from './image-info.ts';
import type { Inventory } from './inventory.ts';
import { nodeForAgent } from './node-view.ts';
import { type OrderedStep, WRITE_IMAGE } from './ramdisk.ts';
import type { Task } from './step-run.ts';

type Job = 'deploy' | 'clean';

/** All are of the interface `deploy`, and take no arguments. */
const STEPS: Readonly<Record<Job, readonly string[]>> = {
  deploy: [WRITE_IMAGE.step, 'erase_devices_metadata', 'clean_uefi_nvram'],
  clean: ['erase_devices_metadata', 'erase_devices_express', 'erase_devices', 'clean_uefi_nvram'],
};

/** With these alone, the agent knows only software RAID. A vendor's manager would take the controller's apart. */
const STOCK_MANAGERS = [
  'generic_hardware_manager',
  'IntelCnaHardwareManager',
  'MellanoxDeviceHardwareManager',
];

const FLUSH: Task = { name: 'standby.sync', params: {} };

export interface StepOrder {
  readonly node: Node;
  readonly job: Job;
  readonly step: OrderedStep;
  readonly inventory: Inventory | undefined;
  /** Where the ramdisk gets an image of Berth's own. */
  readonly imageUrl: string;
}

export function checkStep(job: Job, { interface: kind, step, args, priority = 0 }: OrderedStep): void {
  const name = `${kind}.${step}`;
  if (kind !== 'deploy' || !STEPS[job].includes(step)) {
    const known = STEPS[job].map((other) => `deploy.${other}`).join(', ');
    throw badRequest(`Berth cannot run the ${job} step ${name}. It runs ${known}.`);
  }
  const [argument] = Object.keys(args ?? {});
  if (argument !== undefined) throw badRequest(`The step ${name} takes no argument ${argument}.`);
  if (job === 'deploy' && step !== WRITE_IMAGE.step && priority <= WRITE_IMAGE.priority) {
    throw badRequest(
      `The step ${name} would undo the writing of the image. Its priority must be above ${WRITE_IMAGE.priority}.`,
    );
  }
}

function execute(job: Job, node: Node, step: Json): Task {
  return { name: `${job}.execute_${job}_step`, params: { step, node: nodeForAgent(node), ports: [] } };
}

function writeImage({ node, inventory, imageUrl }: StepOrder): Task[] {
  const wanted = bootModeOf(node);
  const mode = inventory?.bootMode ?? wanted;
  if (wanted && mode !== wanted)
    throw new Error(`The node's boot_mode is ${wanted}, but the machine booted by ${mode}.`);

  const configdrive = encodeConfigDrive(node.deployment?.configDrive ?? null);
  const write = execute('deploy', node, {
    ...WRITE_IMAGE,
    args: { image_info: imageInfoOf(node, imageUrl), configdrive },
  });
  if (mode !== 'uefi') return [write];
  return [write, { name: 'image.install_bootloader', params: { root_uuid: null, target_boot_mode: mode } }];
}

function verifyErased(disks: readonly string[], result: unknown): void {
  const erased = Object(Object(result).clean_result);
  const isGone = (disk: string): boolean => disk.startsWith('/dev/md');
  const missed = disks.filter((disk) => !isGone(disk) && !Object.hasOwn(erased, disk));
  if (missed.length > 0) throw new Error(`The ramdisk did not erase ${quote(missed.join(', '), '')}.`);
}

/** The agent reports success when it sees no disk, and passes over the members of a software RAID. */
function erase({ node, job, step, inventory }: StepOrder): Task[] {
  if (!inventory) throw new Error('The ramdisk has not reported its disks, so an erase could miss them.');
  const { disks, managers } = inventory;
  if (disks.length === 0)
    throw new Error('The ramdisk sees no disk. It may lack the driver for their controller.');

  const task = execute(job, node, { interface: 'deploy', step: step.step });
  const erasure =
    step.step === 'erase_devices'
      ? { ...task, verify: (result: unknown) => verifyErased(disks, result) }
      : task;
  const isStock = managers.length > 0 && managers.every((name) => STOCK_MANAGERS.includes(name));
  return isStock
    ? [execute('clean', node, { interface: 'raid', step: 'delete_configuration' }), erasure]
    : [erasure];
}

/** The commands of a step. They must come out the same when the step is taken up after a restart. */
export function tasksOf(order: StepOrder): Task[] {
  const { node, job, step } = order;
  if (step.step === WRITE_IMAGE.step) return [...writeImage(order), FLUSH];
  if (step.step.startsWith('erase_devices')) return [...erase(order), FLUSH];
  return [execute(job, node, { interface: 'deploy', step: step.step })];
}
