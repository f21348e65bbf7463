export { checkCleaningProgram } from './devices/cleaner.ts';
export { type DeviceSelector, findDevices } from './devices/discovery.ts';
export { type DeviceOptions, withDevices } from './devices/with-devices.ts';
export { AgentSetupError, type Driver } from './driver.ts';
export { openQemuDriver, type QemuOptions } from './qemu/index.ts';
export { runAgent } from './run.ts';
export { type Machine, SIMULATED_ACTIONS, SIMULATED_HOST, SimulatedDriver } from './simulated/driver.ts';
export { SimulatedHost } from './simulated/host.ts';
export { Journal, type Shelf } from './simulated/journal.ts';
