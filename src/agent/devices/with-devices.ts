import type { GuestSpec, PciDevice } from '../../protocol/index.ts';
import { abortable } from '../abortable.ts';
import type { Driver } from '../driver.ts';
import { Cleaner, type CleaningCommand } from './cleaner.ts';

export interface DeviceOptions {
  readonly devices: readonly PciDevice[];
  readonly cleaning: CleaningCommand | undefined;
  readonly stateDir: string;
}

/** The driver's own methods still run on the driver itself, whose private fields they need. */
function overlay(driver: Driver, overrides: Partial<Driver>): Driver {
  return new Proxy(driver, {
    get(_driver, key) {
      const owner = Object.hasOwn(overrides, key) ? overrides : driver;
      const value = Reflect.get(owner, key);
      return typeof value === 'function' ? value.bind(owner) : value;
    },
  });
}

/** Gives any driver PCI devices: it reports them, cleans them, and starts guests with no others. */
export async function withDevices(
  driver: Driver,
  { devices, cleaning, stateDir }: DeviceOptions,
): Promise<Driver> {
  const cleaner = await Cleaner.open(cleaning, stateDir);
  const deviceAt = (address: string): PciDevice | undefined =>
    devices.find((device) => device.address === address);

  const untilReady = async ({ id, devices: addresses = [], deviceIds }: GuestSpec): Promise<void> => {
    const missing = addresses.find((address) => {
      const device = deviceAt(address);
      const wanted = deviceIds?.[address];
      return !device || (wanted !== undefined && wanted !== `${device.vendorId}:${device.productId}`);
    });
    // A guest that is in memory already has its devices, and starting it does nothing.
    if (missing !== undefined && !['running', 'paused'].includes(await driver.state(id))) {
      throw new Error(`The host no longer offers the PCI device ${missing}.`);
    }
    // An operator may have released a device while its cleaning command was still at work.
    await cleaner.untilIdle(addresses);
  };

  return overlay(driver, {
    async describeHost() {
      const report = await driver.describeHost();
      return devices.length > 0 ? { ...report, devices: [...devices] } : report;
    },
    async start(spec, signal) {
      if (spec.devices?.length) await abortable(untilReady(spec), signal);
      await driver.start(spec, signal);
    },
    ...(driver.resume && {
      async resume(spec) {
        await untilReady(spec);
        await driver.resume?.(spec);
      },
    }),
    async cleanDevice(address) {
      if (!deviceAt(address)?.cleanable) throw new Error(`The host has no cleaning command for ${address}.`);
      await cleaner.clean(address);
    },
    async close() {
      await cleaner.close();
      await driver.close();
    },
  });
}
