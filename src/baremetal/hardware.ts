import type { Replica } from '../platform/index.ts';
import type { Bmc, DriverInfo } from './bmc/bmc.ts';
import { BMC_DRIVERS } from './bmc/index.ts';
import type { Node } from './nodes/node.ts';
import type { Secrets } from './nodes/secrets.ts';
import type { Ramdisk } from './ramdisk/ramdisk.ts';
import { fakeBmc } from './simulated/fake-bmc.ts';
import { IDLE_RAMDISK } from './simulated/pretend-ramdisk.ts';
import type { SimulatedRack } from './simulated/rack.ts';

/** Finds what carries out a node's work, by its driver. */
export class Hardware {
  readonly #secrets: Secrets;
  readonly #rack: SimulatedRack;
  readonly #agentRamdisk: () => Ramdisk;
  readonly #replica: Replica | undefined;

  constructor(secrets: Secrets, rack: SimulatedRack, agentRamdisk: () => Ramdisk, replica?: Replica) {
    this.#replica = replica;
    this.#secrets = secrets;
    this.#rack = rack;
    this.#agentRamdisk = agentRamdisk;
  }

  driverInfoOf(node: Node): DriverInfo {
    return this.#secrets.reveal(node);
  }

  /** Calls no BMC. Throws a 400 that names what is missing or wrong in the node's settings. */
  bmcOf(node: Node): Bmc {
    if (node.driver === 'simulated') return this.#rack.machineOf(node.id).bmc;
    if (node.driver === 'fake-hardware') return fakeBmc(node);
    return BMC_DRIVERS[node.driver].open(this.driverInfoOf(node), async () => this.#replica?.confirmLead());
  }

  ramdiskOf(node: Node): Ramdisk {
    if (node.driver === 'simulated') return this.#rack.machineOf(node.id).ramdisk;
    return node.driver === 'fake-hardware' ? IDLE_RAMDISK : this.#agentRamdisk();
  }
}
