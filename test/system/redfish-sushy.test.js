import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { BMC_DRIVERS } from '../../src/baremetal/bmc/index.ts';
import { RedfishEmulator } from '../baremetal/redfish-emulator.js';

test.each(['basic', 'session'])('sushy works the Redfish emulator, with %s authentication', async (type) => {
  const emulator = await RedfishEmulator.start();
  onTestFinished(() => emulator.stop());
  const info = { ...emulator.driverInfo, redfish_auth_type: type };
  const env = { DRIVER_INFO: JSON.stringify(info) };
  const { stdout } = await promisify(execFile)('/usr/bin/python3', ['test/system/lab/drive-with-sushy.py'], {
    env,
  });

  expect(JSON.parse(stdout)).toEqual({
    powers: ['Off', 'On', 'On', 'Off', 'On', 'Off'],
    boot: ['Pxe', 'Continuous', 'Legacy'],
  });
  expect(emulator.system.resets).toEqual(['On', 'ForceRestart', 'GracefulShutdown', 'On', 'ForceOff']);
  const seenByBerth = await BMC_DRIVERS.redfish.open(info).readBootDevice(new AbortController().signal);
  expect(seenByBerth).toEqual({ device: 'pxe', persistent: true });
});
