import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { openBmcSite } from './bmc-site.js';
import { RedfishEmulator } from './redfish-emulator.js';

const WRONG_PASSWORD = 'not-the-Password';

let site;
let rack;
let emulator;
beforeAll(async () => {
  [site, emulator] = await Promise.all([openBmcSite(), RedfishEmulator.start()]);
  rack = site.rack;
  await site.enrol('fish', 'redfish', emulator.driverInfo);
});
afterAll(async () => {
  await site.stop();
  emulator.stop();
});

test('a Redfish node is verified, switched and rebooted', async () => {
  expect(await rack.provision('fish', 'manage')).toMatchObject({
    provision_state: 'manageable',
    power_state: 'power off',
  });
  for (const [target, state, resets] of [
    ['power on', 'power on', ['On']],
    ['rebooting', 'power on', ['ForceOff', 'On']],
    ['soft rebooting', 'power on', ['GracefulShutdown', 'On']],
    ['soft power off', 'power off', ['GracefulShutdown']],
    ['rebooting', 'power on', ['On']],
    ['power off', 'power off', ['ForceOff']],
  ]) {
    expect(await rack.power('fish', target)).toMatchObject({ power_state: state, last_error: null });
    expect(emulator.system.resets.splice(0)).toEqual(resets);
  }
});

test('its boot device is set and read', async () => {
  await site.setBootDevice('fish', { boot_device: 'disk', persistent: true });
  expect(emulator.system.boot).toMatchObject({
    BootSourceOverrideTarget: 'Hdd',
    BootSourceOverrideEnabled: 'Continuous',
  });
  expect(await site.bootDevice('fish')).toEqual({ boot_device: 'disk', persistent: true });
});

test.each([
  ['locked-out', { redfish_password: WRONG_PASSWORD }, 'refused the user name or password'],
  ['untrusted', { redfish_verify_ca: true }, 'certificate that is not trusted'],
])('a node that is %s says so', async (name, info, words) => {
  await site.enrol(name, 'redfish', { ...emulator.driverInfo, ...info });
  expect(await rack.power(name, 'power on')).toMatchObject({
    power_state: null,
    last_error: expect.stringContaining(words),
  });
  expect(emulator.system.power).toBe('Off');
});

test('a silent BMC delays no other, and its request ends with a reason', async () => {
  const silent = await RedfishEmulator.start();
  onTestFinished(() => silent.stop());
  silent.intercept = () => new Promise(() => undefined);
  await site.enrol('silent', 'redfish', silent.driverInfo);
  expect((await rack.askPower('silent', 'power on', { timeout: 100 })).status).toBe(202);
  expect((await rack.power('fish', 'power on')).power_state).toBe('power on');
  expect((await rack.show('silent')).target_power_state).toBe('power on');
  site.clock.advance(100_000);
  expect((await rack.settled('silent')).last_error).toContain('did not confirm power on within 100 s');
});

test('no password is in a log, a reply or a file', () =>
  site.expectHidden(emulator.password, WRONG_PASSWORD));
