import type { Transaction } from '../../platform/index.ts';
import type { Json, Node } from '../nodes/node.ts';

/** A step of a deploy or a cleaning, as Ironic writes it. */
export interface OrderedStep {
  readonly interface: string;
  readonly step: string;
  readonly args?: Json | undefined;
  readonly priority?: number | undefined;
}

export const WRITE_IMAGE = { interface: 'deploy', step: 'write_image', priority: 80 } as const;

/** What an inspection finds. */
export interface Findings {
  /** Such as `cpus`, `memory_mb`, `local_gb` and `cpu_arch`. They are laid over the node's. */
  readonly properties: Json;
  /** Of the NIC that booted. Nothing tells where the others lead, and one may be the BMC's, with a MAC that a whole rack shares. */
  readonly bootMac?: string | undefined;
}

/**
 * The system that a node boots from the network, to be written, erased or inspected. A call that takes a signal waits
 * without limit, as the caller has the deadline. It can be repeated after a restart of the control plane, and then
 * takes up the work that is under way. It throws, with one line that names the cause, only for a failure for good.
 */
export interface Ramdisk {
  /** Throws a 400 that names what the node or the site lacks for the job. A deploy's node has its `deployment`. */
  check(node: Node, job: 'deploy' | 'clean' | 'inspect'): void;
  /** Throws a 400 for a step, or an argument, that it cannot run. */
  checkStep(job: 'deploy' | 'clean', step: OrderedStep): void;
  /** From this commit on, the node is served the ramdisk, and may register once. The machine is off. */
  expect(tx: Transaction, node: Node): Promise<void>;
  /** Ends that. It does nothing for a node that is not expected. */
  dismiss(tx: Transaction, node: Node): Promise<void>;
  /** Tells how the machine booted, if the ramdisk has said. */
  untilReady(node: Node, signal: AbortSignal): Promise<{ readonly bootMode?: 'bios' | 'uefi' | undefined }>;
  /** Once it resolves, the step's work is on the disk and the power may be cut. A deploy always has `write_image`. */
  run(node: Node, job: 'deploy' | 'clean', step: OrderedStep, signal: AbortSignal): Promise<void>;
  inspect(node: Node, signal: AbortSignal): Promise<Findings>;
}
