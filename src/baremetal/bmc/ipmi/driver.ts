import { type Bmc, type BmcDriver, BmcRefusal, type Power } from '../bmc.ts';
import { inTurn } from '../turns.ts';
import { BOOT_DEVICES, readBootChoice, writeBootChoice } from './boot-flags.ts';
import { ipmitool } from './ipmitool.ts';
import { openSerialOverLan } from './serial-over-lan.ts';
import { IPMI_PROPERTIES, type IpmiSettings, readIpmiSettings } from './settings.ts';

const POWER_WORDS = { 'power on': 'on', 'power off': 'off', 'soft power off': 'soft' } as const;

async function readPower(settings: IpmiSettings, signal: AbortSignal): Promise<Power> {
  const printed = await ipmitool(settings, ['chassis', 'power', 'status'], signal);
  if (printed.includes('Chassis Power is on')) return 'power on';
  if (printed.includes('Chassis Power is off')) return 'power off';
  throw new Error('The BMC gave no power state.');
}

async function switchPower(
  settings: IpmiSettings,
  command: keyof typeof POWER_WORDS,
  signal: AbortSignal,
): Promise<void> {
  try {
    await ipmitool(settings, ['chassis', 'power', POWER_WORDS[command]], signal);
  } catch (error) {
    // Some BMCs refuse to switch to the state that the machine is in.
    const mayBeDone = error instanceof BmcRefusal && error.message.includes('in present state');
    const goal = command === 'power on' ? 'power on' : 'power off';
    if (!mayBeDone || (await readPower(settings, signal)) !== goal) throw error;
  }
}

export const ipmi: BmcDriver = {
  properties: IPMI_PROPERTIES,
  open(info, beforeChange): Bmc {
    const settings = readIpmiSettings(info);
    const { name } = settings;
    const change = (signal: AbortSignal, command: (turn: AbortSignal) => Promise<unknown>): Promise<void> =>
      inTurn(name, signal, async (turn) => {
        await beforeChange?.();
        await command(turn);
      });
    const bmc: Bmc = {
      bootDevices: BOOT_DEVICES,
      readPower: (signal) => inTurn(name, signal, (turn) => readPower(settings, turn)),
      switchPower: (command, signal) => change(signal, (turn) => switchPower(settings, command, turn)),
      readBootDevice: (signal) => inTurn(name, signal, (turn) => readBootChoice(settings, turn)),
      setBootDevice: (choice, mode, signal) =>
        change(signal, (turn) => writeBootChoice(settings, choice, mode, turn)),
      injectNmi: (signal) => change(signal, (turn) => ipmitool(settings, ['chassis', 'power', 'diag'], turn)),
    };
    if (settings.version === '1.5') return bmc;
    return {
      ...bmc,
      openConsole: (signal) => inTurn(name, signal, (turn) => openSerialOverLan(settings, turn)),
    };
  },
};
