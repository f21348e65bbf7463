// The guards that an agent passes as it starts, one by one, for `berth doctor`. None leaves anything behind.

export { chooseAccounts } from './accounts.ts';
export { ControlPlaneClient } from './control-plane-client.ts';
export {
  inspectNetboot,
  ovsFabric,
  requireFirewall,
  requireLinuxBridges,
  requireOneToOne,
  requireOwnAddress,
  requireTaps,
} from './network/inspect.ts';
export { requirePrograms } from './programs.ts';
export { accountFor, chooseAccelerator } from './qemu/host/accelerator.ts';
export { inspectProcessor } from './qemu/host/processor.ts';
export { inspectQemu } from './qemu/host/report.ts';
export { requirePlatform, requireRoot } from './qemu/index.ts';
export { isStateDirInUse, loadCredential, requireWayToJoin } from './state-dir.ts';
