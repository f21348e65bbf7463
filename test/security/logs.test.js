import { IncomingMessage } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { guardedLog, messageOf } from '../../src/platform/index.ts';
import { RedfishEmulator } from '../baremetal/redfish-emulator.js';
import { Rack } from '../baremetal/support.js';
import { machine, tokenFor } from '../fleet/machine.js';
import { machines } from '../reservation/support.js';
import { ADMIN_PASSWORD, eventually, startCloud } from '../support/cloud.js';
import { launch } from '../support/command.js';
import { connect } from '../support/console.js';
import { startMailbox } from '../support/mailbox.js';
import { startModule } from '../support/module.js';
import { startWebhook } from '../support/webhook.js';

const SECRET = 'hunter2-is-secret';

function capturedLog() {
  const lines = [];
  return { log: guardedLog('trace', { write: (line) => lines.push(line) }), text: () => lines.join('') };
}

test.each([
  [`cannot reach postgres://berth:${SECRET}@db/berth`, 'cannot reach postgres://berth:******@db/berth'],
  [`smtp://me:p@${SECRET}@mail:25 is away`, 'smtp://me:******@mail:25 is away'],
  [`GET /v1/commands?agent_token=${SECRET}&wait=1`, 'GET /v1/commands?agent_token=******&wait=1'],
  [`IPMI_PASSWORD=${SECRET} ipmitool`, 'IPMI_PASSWORD=****** ipmitool'],
  [`sent {"adminPass": "a\\"${SECRET}", "name": "vm"}`, 'sent {"adminPass": "******", "name": "vm"}'],
  [`X-Auth-Token: ${SECRET}`, 'X-Auth-Token: ******'],
  [`Authorization: Basic ${SECRET}`, 'Authorization: Basic ******'],
  [`no host has ${'0f'.repeat(32)}.`, 'no host has ******.'],
  ['bad key whsec_c2VjcmV0', 'bad key whsec_******'],
  [
    'Could not find the token. See http://berth:8770/a@b',
    'Could not find the token. See http://berth:8770/a@b',
  ],
])('the text of an error is masked: %s', (given, shown) => {
  const { log, text } = capturedLog();
  log.warn({ err: new Error(given), reason: given }, given);
  expect(JSON.parse(text())).toMatchObject({ err: { message: shown }, reason: shown, msg: shown });
  expect([messageOf(new Error(given)), text().includes(SECRET)]).toEqual([shown, false]);
});

test('what hangs on an error, a secret field and a live object stay out of the log', () => {
  const { log, text } = capturedLog();
  const cause = Object.assign(new Error('refused'), { code: 'EPERM', parameters: [SECRET] });
  const request = Object.assign(new IncomingMessage(), { url: `/${SECRET}` });
  const err = Object.assign(new Error('failed', { cause }), { request, detail: SECRET });
  log
    .child({ guestId: 'vm' })
    .error({ err, request, node: { ipmi_password: SECRET }, bytes: Buffer.from(SECRET) });
  expect(text()).not.toContain(SECRET);
  expect(JSON.parse(text())).toMatchObject({
    guestId: 'vm',
    err: { type: 'Error', stack: expect.stringContaining('logs.test.js'), cause: { code: 'EPERM' } },
    bytes: '[Buffer]',
  });
});

test("a database's error is logged without the row that it refused", async () => {
  const { log, text } = capturedLog();
  const migrations = [
    { module: 'toy', migrations: [{ number: 1, sql: 'create table toys (word text unique);' }] },
  ];
  const { db, stop } = await startModule(migrations, () => ({}));
  onTestFinished(stop);
  const err = await db
    .write((tx) => tx.run('insert into toys values (?), (?)', [SECRET, SECRET]))
    .catch((e) => e);
  log.error({ err }, 'A request failed');
  expect([/unique/i.test(text()), text().includes(SECRET)]).toEqual([true, false]);
});

test('an error that ends the process passes the guard too', async () => {
  const script = `
    import { logUncaughtErrors } from ${JSON.stringify(new URL('../../dist/cli/process.js', import.meta.url))};
    logUncaughtErrors();
    throw Object.assign(new Error('broken'), { detail: process.env.WORD });`;
  const ran = launch(process.execPath, ['--input-type=module', '-e', script], { env: { WORD: SECRET } });
  const { status, stderr } = await ran.ended;
  expect([status, JSON.parse(stderr).err.message, stderr.includes(SECRET)]).toEqual([1, 'broken', false]);
});

test('no secret of a day of work and failures reaches a log, an operation or the list of changes', async () => {
  const { log, text } = capturedLog();
  const login = { user: 'berth', password: `smtp-${SECRET}` };
  const [mailbox, webhook, bmc] = [
    await startMailbox({ login }),
    await startWebhook(),
    await RedfishEmulator.start(),
  ];
  onTestFinished(() => bmc.stop());
  mailbox.fail('AUTH', `535 ${login.password} is wrong`);
  webhook.fail(500);
  const notices = {
    smtp: mailbox.settings,
    webhook: { ...webhook.settings, url: `${webhook.url}/${SECRET}` },
  };
  const simulate = { hosts: 0, nodes: 1, delayMs: 0 };
  const { admin, origin } = await startCloud({ log, simulate, reservation: { notices } });

  await admin.identity.ok('PATCH', `/users/${admin.userId}`, { user: { email: 'admin@lab.example' } });
  const user = { id: admin.userId, password: `wrong-${SECRET}` };
  await admin.identity.post('/auth/tokens', {
    auth: { identity: { methods: ['password'], password: { user } } },
  });
  await admin.identity.post('/users', Buffer.from(`{"user": {"password": ${SECRET}`));
  const credential = { application_credential: { name: 'ci', secret: `credential-${SECRET}` } };
  await admin.identity.ok('POST', `/users/${admin.userId}/application_credentials`, credential);

  const host = await machine(origin, { log });
  const joinToken = await tokenFor(admin, 'rack-1');
  await host.start(joinToken);
  const order = { adminPass: `guest-${SECRET}`, user_data: btoa(SECRET) };
  const { id } = await admin.boot(order);
  await admin.perform(id, { changePassword: { adminPass: `later-${SECRET}` } });
  const { console: serial } = await admin
    .computeAt('2.1')
    .ok('POST', `/servers/${id}/action`, { 'os-getSerialConsole': { type: 'serial' } });
  await connect(serial.url);
  host.failure = `cannot write {"adminPassword":"guest-${SECRET}"} with Bearer ${host.secret()}`;
  const failed = await admin.boot(order);
  expect(failed.fault.details).toContain('cannot write');

  const rack = new Rack(admin);
  const info = { ...bmc.driverInfo, redfish_password: `bmc-${SECRET}` };
  await rack.api.ok('POST', '/nodes', { name: 'fish', driver: 'redfish', driver_info: info });
  const node = await rack.power('fish', 'power on');
  expect(node.last_error).toContain('refused');

  await admin.root.ok('POST', '/reservation/v1/os-hosts', { name: 'n1' });
  const lease = { name: 'now', start_date: 'now', duration: '1h', reservations: [machines()] };
  await admin.root.ok('POST', '/reservation/v1/leases', lease);
  await eventually(text).toMatch(/notice.email.*not delivered/);
  await eventually(text).toMatch(/notice.webhook.*not delivered/);
  expect(text()).toContain('A command failed');

  const stored = [await admin.berth.ok('GET', '/operations'), await admin.berth.ok('GET', '/changes')];
  const everything = text() + JSON.stringify([stored, failed.fault, node.last_error]);
  const tokens = [
    admin.root.headers['x-auth-token'],
    joinToken,
    new URL(serial.url).searchParams.get('token'),
  ];
  const secrets = [SECRET, btoa(SECRET), ADMIN_PASSWORD, host.secret(), webhook.secret.slice(6), ...tokens];
  expect(secrets.filter((secret) => everything.includes(secret))).toEqual([]);
});
