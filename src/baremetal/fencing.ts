import type { Replica } from '../platform/index.ts';
import type { Bmc } from './bmc/bmc.ts';

/** A BMC takes commands from anyone, so a replica makes sure that it still leads before it changes a machine. */
export function fenced(bmc: Bmc, replica: Replica | undefined): Bmc {
  if (!replica) return bmc;
  const guard =
    <Arguments extends unknown[]>(command: (...all: Arguments) => Promise<void>) =>
    async (...all: Arguments): Promise<void> => {
      await replica.confirmLead();
      await command(...all);
    };
  return {
    ...bmc,
    switchPower: guard(bmc.switchPower),
    setBootDevice: guard(bmc.setBootDevice),
    injectNmi: guard(bmc.injectNmi),
  };
}
