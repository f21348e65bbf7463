import path from 'node:path';
import { afterEach, beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { BmcRefusal } from '../../src/baremetal/bmc/bmc.ts';
import { BMC_DRIVERS } from '../../src/baremetal/bmc/index.ts';
import { RedfishEmulator, refusal } from './redfish-emulator.js';

const { signal } = new AbortController();
const PXE_ONCE = { device: 'pxe', persistent: false };

let emulator;
let system;
beforeEach(async () => {
  emulator = await RedfishEmulator.start();
  system = emulator.system;
});
afterEach(() => emulator.stop());

const open = (info, at = emulator) => BMC_DRIVERS.redfish.open({ ...at.driverInfo, ...info });
const sent = (method) => emulator.requests.filter((request) => request.method === method);

async function anotherEmulator(options) {
  const other = await RedfishEmulator.start(options);
  onTestFinished(() => other.stop());
  return other;
}

async function expectRefusal(call, words) {
  await expect(call).rejects.toThrow(words);
  await expect(call).rejects.toBeInstanceOf(BmcRefusal);
}

describe('power', () => {
  test('is switched, and no reset is sent that the state makes needless', async () => {
    const bmc = open();
    for (const [command, state] of [
      ['power off', 'power off'],
      ['power on', 'power on'],
      ['power on', 'power on'],
      ['soft power off', 'power off'],
      ['power on', 'power on'],
      ['power off', 'power off'],
    ]) {
      await bmc.switchPower(command, signal);
      expect(await bmc.readPower(signal)).toBe(state);
    }
    await bmc.injectNmi(signal);
    expect(system.resets).toEqual(['On', 'GracefulShutdown', 'On', 'ForceOff', 'Nmi']);
  });

  test('reads as the state that it is leaving, and a shutdown can still be forced', async () => {
    const bmc = open();
    system.isSlow = true;
    await bmc.switchPower('power on', signal);
    expect([system.power, await bmc.readPower(signal)]).toEqual(['PoweringOn', 'power off']);
    await bmc.switchPower('soft power off', signal);
    expect([system.power, await bmc.readPower(signal)]).toEqual(['PoweringOff', 'power on']);
    await bmc.switchPower('power off', signal);
    expect(system.resets.at(-1)).toBe('ForceOff');
    system.power = null;
    await expect(bmc.readPower(signal)).rejects.toThrow('gave no power state');
  });

  test.each([false, true])(
    'uses only the reset types on offer (in ActionInfo: %s)',
    async (usesActionInfo) => {
      Object.assign(system, { usesActionInfo, resetTypes: ['ForceOn', 'PushPowerButton'] });
      const bmc = open();
      await bmc.switchPower('power on', signal);
      await expectRefusal(
        bmc.switchPower('power off', signal),
        'no reset of type ForceOff, only ForceOn, Push',
      );
      await bmc.switchPower('soft power off', signal);
      await bmc.switchPower('soft power off', signal);
      expect(system.resets).toEqual(['ForceOn', 'PushPowerButton']);
    },
  );
});

describe('the boot device', () => {
  test('is set and read, and the mode is written only to change it', async () => {
    const bmc = open();
    expect(await bmc.readBootDevice(signal)).toBeNull();
    await bmc.setBootDevice(PXE_ONCE, 'uefi', signal);
    expect(await bmc.readBootDevice(signal)).toEqual(PXE_ONCE);
    await bmc.setBootDevice({ device: 'disk', persistent: true }, 'bios', signal);
    expect(await bmc.readBootDevice(signal)).toEqual({ device: 'disk', persistent: true });
    await bmc.setBootDevice(PXE_ONCE, undefined, signal);
    const modes = sent('PATCH').map(({ body }) => body.Boot.BootSourceOverrideMode);
    expect(modes).toEqual([undefined, 'Legacy', undefined]);
    system.boot.BootSourceOverrideEnabled = 'Disabled';
    expect(await bmc.readBootDevice(signal)).toBeNull();
  });

  test('is set although the system changed meanwhile', async () => {
    emulator.intercept = ({ method }) => {
      if (method === 'PATCH') system.version = 7;
    };
    await open().setBootDevice(PXE_ONCE, undefined, signal);
    expect(sent('PATCH').map(({ headers }) => headers['if-match'])).toEqual(['W/"1"', 'W/"7"']);
  });

  test('is set on a BMC that does not match its own weak tag', async () => {
    system.matchesOnlyStrongTags = true;
    await open().setBootDevice(PXE_ONCE, undefined, signal);
    expect(system.boot.BootSourceOverrideTarget).toBe('Pxe');
  });

  test('is refused if the BMC does not offer it', async () => {
    system.bootValues.BootSourceOverrideTarget = ['None', 'Hdd'];
    await expectRefusal(open().setBootDevice(PXE_ONCE, 'uefi', signal), 'of Pxe, only None, Hdd');
    expect(sent('PATCH')).toEqual([]);
  });
});

test('of several systems, one must be named', async () => {
  const enclosure = await anotherEmulator({ systemIds: ['a', 'b'] });
  await expectRefusal(
    open({}, enclosure).readPower(signal),
    'one of /redfish/v1/Systems/a, /redfish/v1/Systems/b',
  );
  await open({ redfish_system_id: '/redfish/v1/Systems/b' }, enclosure).switchPower('power on', signal);
  expect(enclosure.systems.map(({ power }) => power)).toEqual(['Off', 'On']);
  const missing = open({ redfish_system_id: '/redfish/v1/Systems/c' }, enclosure);
  await expectRefusal(missing.readPower(signal), 'HTTP 404, There is nothing at /redfish/v1/Systems/c.');
});

describe('logging in', () => {
  test.each(['session', 'auto'])('with %s keeps one session, and renews it when it ends', async (type) => {
    emulator.takesBasicAuth = false;
    const read = () => open({ redfish_auth_type: type }).readPower(signal);
    await Promise.all([read(), read()]);
    expect(emulator.sessions.size).toBe(1);
    emulator.sessions.clear();
    expect(await read()).toBe('power off');
    expect(sent('POST')).toHaveLength(2);
  });

  test.each(['auto', 'basic', 'session'])('with %s and a wrong password is refused', async (type) => {
    await open({ redfish_auth_type: type }).readPower(signal);
    const wrong = open({ redfish_auth_type: type, redfish_password: 'wrong' });
    await expectRefusal(wrong.readPower(signal), 'refused the user name or password');
  });
});

describe('the certificate', () => {
  test('is checked by default, before anything is sent', async () => {
    const stranger = await anotherEmulator();
    for (const redfish_verify_ca of [undefined, 'True', stranger.caFile]) {
      await expectRefusal(open({ redfish_verify_ca }).readPower(signal), 'certificate that is not trusted');
    }
    const byName = open({ redfish_address: emulator.address.replace('127.0.0.1', 'localhost') });
    await expectRefusal(byName.readPower(signal), 'does not match');
    expect(emulator.requests).toEqual([]);
  });

  test('is trusted through a directory, or not checked at all', async () => {
    for (const redfish_verify_ca of [path.dirname(emulator.caFile), false, 'False']) {
      expect(await open({ redfish_verify_ca }).readPower(signal)).toBe('power off');
    }
  });

  test('cannot be checked against a file that is missing or holds none', async () => {
    await expectRefusal(open({ redfish_verify_ca: `${emulator.caFile}.gone` }).readPower(signal), 'ENOENT');
    await expectRefusal(
      open({ redfish_verify_ca: process.execPath }).readPower(signal),
      'no PEM certificate',
    );
  });
});

describe('a BMC that misbehaves', () => {
  test('gets no request sent to another origin, by a link or a redirect', async () => {
    const other = await anotherEmulator();
    const target = `${other.address}/redfish/v1/Systems`;
    for (const reply of [
      { status: 307, headers: { location: target } },
      { body: { Systems: { '@odata.id': target } } },
      { body: { Systems: { '@odata.id': target.replace('https:', '') } } },
    ]) {
      emulator.intercept = () => reply;
      await expectRefusal(open({ redfish_verify_ca: false }).readPower(signal), 'points away from itself');
    }
    expect(other.requests).toEqual([]);
  });

  test('is followed within its own origin, but not for ever', async () => {
    const moved = open({ redfish_system_id: '/old' });
    emulator.intercept = ({ url }) =>
      url === '/old' ? { status: 308, headers: { location: system.path } } : undefined;
    expect(await moved.readPower(signal)).toBe('power off');
    emulator.intercept = () => ({ status: 302, headers: { location: '/old' } });
    await expectRefusal(moved.readPower(signal), 'redirects without end');
  });

  test.each([
    [{ body: '<html>' }, 'sent no JSON'],
    [{ body: 'null' }, 'lists no systems'],
    [{ body: ' '.repeat(2 ** 20 + 1) }, 'more than 1 MiB'],
    [refusal(403, 'Denied', 'Not with\nfish-Secret:42.'), /HTTP 403, Not with \*{6}\.$/],
  ])('is named for what it did: %#', async (reply, words) => {
    emulator.intercept = () => reply;
    await expectRefusal(open().readPower(signal), words);
  });

  test('is worth another try if it is only busy or away', async () => {
    emulator.intercept = () => refusal(503, 'ServiceTemporarilyUnavailable', 'Starting up.');
    const busy = await open()
      .readPower(signal)
      .catch((error) => error);
    emulator.stop();
    const away = await open({ redfish_verify_ca: false })
      .readPower(signal)
      .catch((error) => error);
    expect([busy.message, away.message]).toEqual([
      expect.stringContaining('Starting up'),
      expect.stringContaining('ECONNREFUSED'),
    ]);
    expect([busy, away].filter((error) => error instanceof BmcRefusal)).toEqual([]);
  });

  test('holds up only its own calls, and those end when they are given up', async () => {
    emulator.intercept = () => new Promise(() => undefined);
    const [first, second] = [new AbortController(), new AbortController()];
    const calls = [first, second].map((call) => open().readPower(call.signal));
    await vi.waitFor(() => expect(emulator.requests).toHaveLength(1), { timeout: 20_000 });
    expect(await open({}, await anotherEmulator()).readPower(signal)).toBe('power off');
    second.abort(new Error('The second gave up'));
    await expect(calls[1]).rejects.toThrow('The second gave up');
    expect(emulator.requests).toHaveLength(1);

    emulator.intercept = () => undefined;
    const third = open().readPower(signal);
    first.abort(new Error('The first gave up'));
    await expect(calls[0]).rejects.toThrow('The first gave up');
    expect(await third).toBe('power off');
  });
});
