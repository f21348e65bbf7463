import { messageOf, type Transaction, withDeadline } from '../../platform/index.ts';
import { ignoreRefusal, type Power } from '../bmc/bmc.ts';
import type { Baremetal } from '../context.ts';
import type { Side } from '../networking/node-networks.ts';
import { bootModeOf, withBootMode } from '../nodes/boot-mode.ts';
import type { Node, NodeChange } from '../nodes/node.ts';
import { withRetries } from '../power/switching.ts';
import type { OrderedStep } from '../ramdisk/ramdisk.ts';
import { recordFindings } from './findings.ts';

const USUAL_TIMEOUT_MS = 30 * 60_000;
/** Overwriting a large disk takes more than a day. */
const FULL_ERASE_TIMEOUT_MS = 72 * 3_600_000;

/** One repeatable piece of work on a node. These are stored with their operation. */
export type Stage =
  | { readonly kind: 'read-power' }
  | { readonly kind: 'power'; readonly to: Power }
  | { readonly kind: 'boot-device'; readonly device: 'pxe' | 'disk' }
  | { readonly kind: 'connect'; readonly side: Side }
  | { readonly kind: 'await-network' }
  | { readonly kind: 'await-ramdisk' }
  | { readonly kind: 'step'; readonly job: 'deploy' | 'clean'; readonly step: OrderedStep }
  | { readonly kind: 'inspect' };

export interface StageResult {
  readonly change?: NodeChange;
  /** Writes what else follows from the stage. It may refuse. */
  readonly record?: (tx: Transaction, node: Node) => Promise<NodeChange>;
  readonly failure?: string | undefined;
}

/** Whether the ramdisk has the work, which is when Ironic shows a state of waiting. */
export function isRamdisks({ kind }: Stage): boolean {
  return kind === 'await-ramdisk' || kind === 'step' || kind === 'inspect';
}

/** As it would follow "failed at". */
export function nameOf(stage: Stage): string {
  switch (stage.kind) {
    case 'read-power':
      return 'reading the power';
    case 'power':
      return stage.to;
    case 'boot-device':
      return `setting the boot device to ${stage.device}`;
    case 'connect':
    case 'await-network':
      return 'connecting the network';
    case 'await-ramdisk':
      return 'booting the ramdisk';
    case 'step':
      return `step ${stage.step.interface}.${stage.step.step}`;
    case 'inspect':
      return 'reading the inventory';
  }
}

/** Only a node on the provisioning side may reach the ramdisk's routes. */
export async function moveTo(bm: Baremetal, tx: Transaction, node: Node, side: Side): Promise<void> {
  const ramdisk = bm.hardware.ramdiskOf(node);
  if (side === 'provisioning') {
    // A teardown is never refused, so its cleaning is checked only here.
    ramdisk.check(node, 'clean');
    await bm.networks.checkProvisioning(tx, node);
    await ramdisk.expect(tx, node);
  } else {
    await ramdisk.dismiss(tx, node);
  }
  await bm.networks.connect(tx, node, side);
}

async function setBootDevice(
  { clock, hardware }: Baremetal,
  node: Node,
  device: 'pxe' | 'disk',
  signal: AbortSignal,
): Promise<void> {
  const bmc = hardware.bmcOf(node);
  const choose = (persistent: boolean): Promise<void> => {
    return withRetries(clock, signal, () =>
      bmc.setBootDevice({ device, persistent }, bootModeOf(node), signal),
    );
  };
  if (device === 'pxe') return choose(false);
  try {
    await choose(true);
  } catch (error) {
    ignoreRefusal(error);
    // Some BMCs keep no choice. Later boots still reach the disk, as a tenant's network offers no boot file.
    await choose(false);
  }
}

async function perform(bm: Baremetal, node: Node, stage: Stage, signal: AbortSignal): Promise<StageResult> {
  const { clock, hardware } = bm;
  switch (stage.kind) {
    case 'read-power': {
      const bmc = hardware.bmcOf(node);
      return { change: { power_state: await withRetries(clock, signal, () => bmc.readPower(signal)) } };
    }
    case 'power': {
      const { reading, failure } = await bm.powerSwitch.switchAndConfirm(node, stage.to, signal);
      return { change: { power_state: reading }, failure };
    }
    case 'boot-device':
      await setBootDevice(bm, node, stage.device, signal);
      return {};
    case 'connect':
      return { record: (tx, locked) => moveTo(bm, tx, locked, stage.side).then(() => ({})) };
    case 'await-network':
      await bm.networks.untilConnected(node, signal);
      return {};
    case 'await-ramdisk': {
      const { bootMode } = await hardware.ramdiskOf(node).untilReady(node, signal);
      // IPMI cannot choose the disk without naming a mode, and cannot tell the firmware's.
      if (bootMode === undefined || bootModeOf(node) !== undefined) return {};
      return { change: { properties: withBootMode(node.properties, bootMode) } };
    }
    case 'step':
      await hardware.ramdiskOf(node).run(node, stage.job, stage.step, signal);
      return {};
    case 'inspect': {
      const findings = await hardware.ramdiskOf(node).inspect(node, signal);
      return { record: (tx, locked) => recordFindings(bm, tx, locked, findings) };
    }
  }
}

function timeoutOf({ settings }: Baremetal, stage: Stage): number {
  const usual = settings.stepTimeoutMs ?? USUAL_TIMEOUT_MS;
  const isFullErase = stage.kind === 'step' && stage.step.step === 'erase_devices';
  return isFullErase ? Math.max(usual, FULL_ERASE_TIMEOUT_MS) : usual;
}

/** The time starts again after a restart, so that none fails merely because of it. */
export function runStage(bm: Baremetal, node: Node, stage: Stage, outer: AbortSignal): Promise<StageResult> {
  const timeoutMs = timeoutOf(bm, stage);
  return withDeadline(bm.clock, timeoutMs, outer, async (signal) => {
    const timedOut = `It timed out after ${timeoutMs / 1000} s.`;
    try {
      const result = await perform(bm, node, stage, signal);
      signal.throwIfAborted();
      return result;
    } catch (error) {
      outer.throwIfAborted();
      if (!signal.aborted) return { failure: messageOf(error) };
      const isExplained = error instanceof Error && error.name !== 'AbortError';
      return { failure: isExplained ? `${timedOut} ${error.message}` : timedOut };
    }
  });
}
