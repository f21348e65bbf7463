import type { Bmc, BmcDriver } from '../bmc.ts';
import { ipmi } from '../ipmi/driver.ts';
import { inTurn } from '../turns.ts';
import { BOOT_DEVICES, bootChoiceOf, overrideBoot } from './boot.ts';
import { Connection } from './connection.ts';
import { powerOf, reset } from './power.ts';
import { Service } from './service.ts';
import { REDFISH_PROPERTIES, type RedfishSettings, readRedfishSettings } from './settings.ts';
import { findSystem, type System } from './system.ts';

function withSystem<Result>(
  settings: RedfishSettings,
  signal: AbortSignal,
  work: (system: System) => Result | Promise<Result>,
): Promise<Result> {
  // The systems of one enclosure take turns apart, so that a blade that hangs delays no other.
  const name = `${settings.root.host}${settings.system?.pathname ?? ''}`;
  return inTurn(name, signal, async (turn) => {
    const connection = await Connection.open(settings, turn);
    try {
      return await work(await findSystem(new Service(settings, connection), settings));
    } finally {
      connection.close();
    }
  });
}

export const redfish: BmcDriver = {
  properties: REDFISH_PROPERTIES,
  open(info, beforeChange): Bmc {
    const settings = readRedfishSettings(info);
    // Redfish carries no console itself, but most of its BMCs speak IPMI too.
    const hasIpmi = Object.keys(info).some((key) => key.startsWith('ipmi_'));
    const openConsole = hasIpmi ? ipmi.open(info).openConsole : undefined;
    const change = (signal: AbortSignal, command: (system: System) => Promise<void>): Promise<void> =>
      withSystem(settings, signal, async (system) => {
        await beforeChange?.();
        await command(system);
      });
    return {
      bootDevices: BOOT_DEVICES,
      readPower: (signal) => withSystem(settings, signal, powerOf),
      switchPower: (command, signal) => change(signal, (system) => reset(system, command)),
      readBootDevice: (signal) => withSystem(settings, signal, bootChoiceOf),
      setBootDevice: (choice, mode, signal) => change(signal, (system) => overrideBoot(system, choice, mode)),
      injectNmi: (signal) => change(signal, (system) => reset(system, 'nmi')),
      ...(openConsole && { openConsole }),
    };
  },
};
