export { AgentSetupError, type Driver } from './driver.ts';
export { openQemuDriver } from './qemu/index.ts';
export { runAgent } from './run.ts';
export { SIMULATED_ACTIONS, SIMULATED_HOST, SimulatedDriver } from './simulated/driver.ts';
export { SimulatedHost } from './simulated/host.ts';
export { Journal } from './simulated/journal.ts';
