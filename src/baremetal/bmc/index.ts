import type { BmcDriver } from './bmc.ts';
import { ipmi } from './ipmi/driver.ts';
import { redfish } from './redfish/driver.ts';

export const BMC_DRIVERS = { ipmi, redfish } as const satisfies Record<string, BmcDriver>;
