import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { pino } from 'pino';
import { describe, expect, onTestFinished, test } from 'vitest';
import { NOTICE_SETTINGS, noticeSettings } from '../../src/cli/notice-settings.ts';
import { DAY_MS, HOUR_MS, StartupError } from '../../src/platform/index.ts';
import { Notices } from '../../src/reservation/notices/index.ts';
import { loopbackCertificate } from '../cli/certificate.js';
import { startMailbox } from '../support/mailbox.js';
import { startModule } from '../support/module.js';
import { storageForTest } from '../support/storage.js';
import { startWebhook } from '../support/webhook.js';

const LEASE = {
  id: 'lease-1',
  name: 'training',
  projectId: 'project-1',
  userId: 'ada',
  start: Date.parse('2030-01-02T03:00:00Z'),
  end: Date.parse('2030-01-05T18:30:00Z'),
  reasons: [],
};
const LOGIN = { user: 'berth@cloud.example', password: 'p@ss/word:100%' };
const certificate = loopbackCertificate();

const eventually = (read) => expect.poll(read, { timeout: 10_000, interval: 5 });

/** Notices alone, on a real database. `emailOf` stands in for the identity service. */
async function start(settings, { storage, emailOf = async (_, user) => `${user}@lab.example` } = {}) {
  const logged = [];
  const log = pino({}, { write: (line) => logged.push(JSON.parse(line)) });
  const create = (platform) => new Notices({ ...platform, log }, settings, emailOf);
  const { db, clock, module: notices, stop } = await startModule([], create, storage);
  let stopped;
  const stopOnce = () => (stopped ??= stop());
  onTestFinished(stopOnce);

  const operations = () => db.read(({ kysely }) => kysely.selectFrom('operations').selectAll().execute());
  const operation = async () => (await operations())[0];
  const delivery = async () => JSON.parse((await operation()).state);
  return {
    db,
    clock,
    notices,
    logged,
    operations,
    operation,
    stop: stopOnce,
    send: (kind, lease) => db.write((tx) => notices.send(tx, { kind, lease: { ...LEASE, ...lease } })),
    /** Waits until that many tries have failed, and returns the log's line about the last. */
    async failed(failures) {
      await eventually(delivery).toMatchObject({ failures });
      return logged.at(-1);
    },
  };
}

/** As `berth serve` reads its options. */
function configure(options) {
  const parsed = Object.entries(options).map(([name, text]) => [name, NOTICE_SETTINGS[name].parse(text)]);
  return noticeSettings(Object.fromEntries(parsed));
}

describe('storing', () => {
  test('nothing is stored without a channel', async () => {
    const berth = await start({}, { emailOf: () => expect.unreachable() });
    await berth.send('started');
    expect(await berth.operations()).toEqual([]);
  });

  test('a notice exists only if its transaction commits, and then goes to each channel', async () => {
    const [mailbox, webhook] = [await startMailbox(), await startWebhook()];
    const berth = await start({ smtp: mailbox.settings, webhook: webhook.settings });
    const refused = berth.db.write(async (tx) => {
      await berth.notices.send(tx, { kind: 'started', lease: LEASE });
      throw new Error('refused');
    });
    await expect(refused).rejects.toThrow('refused');

    await berth.send('ended');
    await eventually(berth.operations).toMatchObject([{ status: 'done' }, { status: 'done' }]);
    expect(mailbox.messages).toMatchObject([{ subject: 'Your lease "training" has ended' }]);
    expect(webhook.events).toMatchObject([{ event: 'lease.ended' }]);
  });

  test('a restart carries on with the same id, and ends what has lost its channel', async () => {
    const [mailbox, webhook] = [await startMailbox(), await startWebhook()];
    const storage = await storageForTest();
    mailbox.fail('message', 'silence');
    webhook.fail('silence');
    const before = await start({ smtp: mailbox.settings, webhook: webhook.settings }, { storage });
    await before.send('started');
    await eventually(() => [mailbox.offered.length, webhook.requests.length]).toEqual([1, 1]);
    await before.stop();
    expect(before.logged).toEqual([]);

    webhook.recover();
    const after = await start({ webhook: webhook.settings }, { storage });
    const outcomes = async () => (await after.operations()).map((row) => [row.kind, row.status, row.error]);
    await eventually(async () => (await outcomes()).sort()).toEqual([
      ['notice.email', 'failed', 'Its channel is no longer configured.'],
      ['notice.webhook', 'done', null],
    ]);
    expect(webhook.requests[1].raw).toBe(webhook.requests[0].raw);
  });

  test('a restart keeps the pause between tries', async () => {
    const webhook = await startWebhook();
    const storage = await storageForTest();
    webhook.fail(503);
    const before = await start({ webhook: webhook.settings }, { storage });
    await before.send('started');
    await before.failed(1);
    await before.stop();

    webhook.recover();
    const after = await start({ webhook: webhook.settings }, { storage });
    await after.send('ended');
    await eventually(() => webhook.events).toMatchObject([{ event: 'lease.ended' }]);
    after.clock.advance(10_000);
    await eventually(() => webhook.events[1]).toMatchObject({ event: 'lease.started' });
  });
});

describe('the webhook', () => {
  test('posts signed JSON', async () => {
    const webhook = await startWebhook();
    const url = `${webhook.url}/?token=1`;
    const berth = await start(configure({ 'webhook-url': url, 'webhook-secret': webhook.secret }));
    await berth.send('degraded', { name: 'größe\n"2"', reasons: ['A host is down.'] });
    await eventually(berth.operation).toMatchObject({ status: 'done' });

    const [{ path: asked, headers, body, signed }] = webhook.requests;
    expect([asked, signed, headers['content-type']]).toEqual(['/notices/?token=1', true, 'application/json']);
    expect(Math.abs(headers['webhook-timestamp'] * 1000 - Date.parse(body.time))).toBeLessThan(10_000);
    expect(body).toEqual({
      id: headers['webhook-id'],
      event: 'lease.degraded',
      time: expect.stringMatching(/Z$/),
      lease: {
        id: 'lease-1',
        name: 'größe\n"2"',
        project_id: 'project-1',
        user_id: 'ada',
        start: '2030-01-02T03:00:00Z',
        end: '2030-01-05T18:30:00Z',
        reasons: ['A host is down.'],
      },
    });
  });

  test('tries again after longer and longer pauses, and follows no redirect', async () => {
    const webhook = await startWebhook();
    const berth = await start({ webhook: webhook.settings });
    const faults = [503, 307, 429, 401, 'hang-up'];
    webhook.fail(faults[0]);
    await berth.send('started');
    for (const index of faults.keys()) {
      const { pauseMs } = await berth.failed(index + 1);
      expect(pauseMs).toBe(10_000 * 2 ** index);
      if (index + 1 < faults.length) webhook.fail(faults[index + 1]);
      else webhook.recover();
      berth.clock.advance(pauseMs);
    }
    await eventually(berth.operation).toMatchObject({ status: 'done' });

    const [first, ...later] = webhook.requests;
    expect(later).toMatchObject(faults.map(() => ({ path: '/notices', raw: first.raw, signed: true })));
    const timeOf = ({ headers }) => Number(headers['webhook-timestamp']);
    expect(timeOf(later.at(-1)) - timeOf(first)).toBeGreaterThanOrEqual(310);
  });

  test('gives up after a day', async () => {
    const webhook = await startWebhook();
    webhook.fail(500);
    const berth = await start({ webhook: webhook.settings });
    await berth.send('started');
    for (let failures = 1; failures < 12; failures++) {
      berth.clock.advance((await berth.failed(failures)).pauseMs);
    }
    expect((await berth.failed(12)).pauseMs).toBe(HOUR_MS);
    berth.clock.advance(DAY_MS);
    const reason = 'Not delivered in a day. The receiver answered 500.';
    await eventually(berth.operation).toMatchObject({ status: 'failed', error: reason });
    expect(berth.logged.at(-1)).toMatchObject({ msg: 'Gave up on a notice', lease: 'lease-1', reason });
  });

  test('gives up at once when the receiver is gone for good', async () => {
    const webhook = await startWebhook();
    webhook.fail(410);
    const berth = await start({ webhook: webhook.settings });
    await berth.send('started');
    await eventually(berth.operation).toMatchObject({
      status: 'failed',
      error: 'The receiver answered 410.',
    });
  });

  test('a silent receiver gets four connections at a time, each with a deadline', async () => {
    const webhook = await startWebhook();
    webhook.fail('silence');
    const berth = await start({ webhook: webhook.settings });
    for (let count = 0; count < 6; count++) await berth.send('ended');
    await eventually(() => webhook.requests).toHaveLength(4);
    webhook.recover();
    berth.clock.advance(30_000);
    await eventually(() => webhook.events).toHaveLength(2);
    expect(berth.logged.map(({ reason }) => reason)).toEqual(Array(4).fill('No answer came in time.'));
  });

  test('checks the certificate, and keeps the URL and the secret out of its records', async () => {
    const webhook = await startWebhook({ certificate });
    const url = `${webhook.url}?token=hush`;
    const wary = await start({ webhook: { ...webhook.settings, url, ca: undefined } });
    await wary.send('started');
    expect((await wary.failed(1)).reason).toBe('The connection failed: DEPTH_ZERO_SELF_SIGNED_CERT.');
    const records = JSON.stringify([wary.logged, await wary.operations()]);
    for (const secret of ['hush', webhook.secret.slice(6)]) expect(records).not.toContain(secret);

    await (await start({ webhook: webhook.settings })).send('started');
    await eventually(() => webhook.events).toHaveLength(1);
  });
});

describe('email', () => {
  test('says what happened, and what to do about it', async () => {
    const mailbox = await startMailbox();
    const berth = await start({ smtp: mailbox.settings });
    for (const [index, kind] of ['ending', 'started', 'degraded'].entries()) {
      await berth.send(kind, { reasons: kind === 'degraded' ? ['A host is down.'] : [] });
      await eventually(() => mailbox.messages).toHaveLength(index + 1);
    }
    const [ending, started, degraded] = mailbox.messages;
    expect(ending).toMatchObject({
      from: 'berth@cloud.example',
      to: ['ada@lab.example'],
      subject: 'Your lease "training" ends at 2030-01-05 18:30 UTC',
      headers: { to: 'ada@lab.example', 'auto-submitted': 'auto-generated' },
    });
    for (const { text } of [ending, started]) {
      expect(text).toContain('its servers will be deleted and its nodes erased');
      expect(text).toContain('berth lease extend lease-1 --for 1d');
      expect(text).toContain('End:      2030-01-05 18:30 UTC');
    }
    expect(degraded.text).toContain('is degraded.\n\n- A host is down.\n');
  });

  test("a lease's name stays text", async () => {
    const mailbox = await startMailbox();
    const berth = await start({ smtp: mailbox.settings });
    await berth.send('ended', { name: 'größe\r\nBcc: eve@lab.example\r\n.\r\nQUIT\u202e' });
    await eventually(() => mailbox.messages).toHaveLength(1);
    const [{ to, headers, subject, text }] = mailbox.messages;
    expect([to, headers.bcc]).toEqual([['ada@lab.example'], undefined]);
    expect(subject).toBe('Your lease "größe Bcc: eve@lab.example . QUIT" has ended');
    expect(text.split('\n')[0]).toBe(`${subject}.`);
  });

  test('goes only to one plain address', async () => {
    const mailbox = await startMailbox();
    const addresses = [
      undefined,
      '',
      'ada',
      'ada@lab.example, eve@lab.example',
      'ada,eve@lab.example',
      'Ada <ada@lab.example>',
      'ada@lab.example\r\nBcc: eve',
      'eve%other.example@lab.example',
      `${'a'.repeat(250)}@lab.example`,
      " o'hara+gpu@lab.example ",
    ];
    const berth = await start({ smtp: mailbox.settings }, { emailOf: async (_, index) => addresses[index] });
    for (const index of addresses.keys()) await berth.send('ended', { userId: String(index) });
    await eventually(berth.operations).toMatchObject([{ status: 'done' }]);
    expect(mailbox.messages).toMatchObject([{ to: ["o'hara+gpu@lab.example"] }]);
  });

  test('outlasts passing faults with one Message-ID', async () => {
    const mailbox = await startMailbox();
    const berth = await start({ smtp: mailbox.settings });
    const faults = [
      ['greeting', 'hang-up'],
      ['greeting', '421 Busy'],
      ['RCPT', '450 4.2.0 Greylisted'],
      ['message', '451 Later'],
      ['message', 'hang-up'],
    ];
    mailbox.fail(...faults[0]);
    await berth.send('started');
    for (const index of faults.keys()) {
      const { pauseMs } = await berth.failed(index + 1);
      mailbox.recover();
      if (index + 1 < faults.length) mailbox.fail(...faults[index + 1]);
      berth.clock.advance(pauseMs);
    }
    await eventually(berth.operation).toMatchObject({ status: 'done' });
    const id = `<${(await berth.operation()).subject}@cloud.example>`;
    expect(mailbox.offered.map(({ headers }) => headers['message-id'])).toEqual([id, id, id]);
    expect(mailbox.messages).toHaveLength(1);
  });

  test('gives up at once on an unknown mailbox', async () => {
    const mailbox = await startMailbox();
    mailbox.fail('RCPT', '550 5.1.1 Nobody here');
    const berth = await start({ smtp: mailbox.settings });
    await berth.send('started');
    const error = 'The mail server answered 550 5.1.1 to RCPT TO.';
    await eventually(berth.operation).toMatchObject({ status: 'failed', error });
  });

  test.each(['none', 'starttls', 'implicit'])('logs in, and times out, with TLS %s', async (tls) => {
    const mailbox = await startMailbox({ tls, certificate, login: LOGIN });
    const file = path.join((await storageForTest()).dataDir, 'ca.pem');
    writeFileSync(file, certificate.cert);
    const options = { 'smtp-url': mailbox.url, 'smtp-from': 'berth@cloud.example', 'smtp-ca-file': file };
    const berth = await start(configure(options));
    mailbox.fail('RCPT', 'silence');
    await berth.send('started');
    await eventually(() => mailbox.commands).toContain('RCPT');
    berth.clock.advance(30_000);
    expect((await berth.failed(1)).reason).toBe('No answer came in time.');

    mailbox.recover();
    berth.clock.advance(10_000);
    await eventually(() => mailbox.messages).toMatchObject([{ user: LOGIN.user, secure: tls !== 'none' }]);
    await eventually(() => mailbox.commands.at(-1)).toBe('QUIT');
  });

  test.each([
    ['has no STARTTLS', 'none', 'starttls', /502 5.5.1 to STARTTLS/],
    ['has an unknown certificate after STARTTLS', 'starttls', 'starttls', /SELF_SIGNED/],
    ['has an unknown certificate', 'implicit', 'implicit', /SELF_SIGNED/],
  ])('sends no login to a server that %s', async (_, offered, tls, reason) => {
    const mailbox = await startMailbox({ tls: offered, certificate, login: LOGIN });
    const berth = await start({ smtp: { ...mailbox.settings, tls, ca: undefined } });
    await berth.send('started');
    expect((await berth.failed(1)).reason).toMatch(reason);
    expect(mailbox.commands).not.toContain('AUTH');
  });

  test('a refused login is tried again, and a password that the server echoes is not kept', async () => {
    const mailbox = await startMailbox({ login: LOGIN });
    mailbox.fail('AUTH', `535 5.7.8 ${LOGIN.password} is wrong`);
    const berth = await start({ smtp: mailbox.settings });
    await berth.send('started');
    expect((await berth.failed(1)).reason).toBe('The mail server answered 535 5.7.8 to AUTH PLAIN.');
    expect(JSON.stringify([berth.logged, await berth.operations()])).not.toContain(LOGIN.password);
  });
});

describe('the options', () => {
  test.each([
    ['smtp://mail.example', { host: 'mail.example', port: 587, tls: 'starttls' }],
    ['smtp://mail.example?tls=none', { host: 'mail.example', port: 25, tls: 'none' }],
    [
      'smtps://a%40b:c%2F@mail.example',
      { port: 465, tls: 'implicit', login: { user: 'a@b', password: 'c/' } },
    ],
    ['smtp://a:b@[::1]:2525', { host: '::1', port: 2525, tls: 'none' }],
    ['smtp://127.0.0.1.example', { tls: 'starttls' }],
  ])('read %s', (url, server) => {
    expect(NOTICE_SETTINGS['smtp-url'].parse(url)).toMatchObject(server);
  });

  test.each([
    ['smtp-url', 'smtp://a:hush@mail.example?tls=none', 'a login needs TLS'],
    ['smtp-url', 'smtp://a:hush/@mail.example', 'percent-encoded'],
    ['smtp-url', 'smtp://a:hush%@mail.example', '%25'],
    ['smtp-url', 'smtp://hush@mail.example', 'both a user and a password'],
    ['smtp-url', 'smtps://a:hush@mail.example?tls=none', 'no options'],
    ['smtp-from', 'Berth <berth@cloud.example>', 'bare address'],
    ['webhook-url', 'https://a:hush@hooks.example', 'without a login'],
    ['webhook-secret', 'hush'.repeat(10), 'whsec_'],
    ['webhook-secret', 'whsec_hush', '24 to 64 bytes'],
    ['webhook-ca-file', 'package.json', 'no certificate'],
  ])('refuse --%s %s without repeating it', (name, text, reason) => {
    expect(() => configure({ [name]: text })).toThrow(reason);
    expect(() => configure({ [name]: text })).not.toThrow('hush');
  });

  test.each([
    ['smtp-url', 'smtp://mail.example', 'smtp-from'],
    ['smtp-from', 'berth@cloud.example', 'smtp-url'],
    ['webhook-url', 'https://hooks.example', 'webhook-secret'],
    ['webhook-secret', `whsec_${'A'.repeat(32)}`, 'webhook-url'],
  ])('refuse --%s alone', (name, text, needed) => {
    expect(() => configure({ [name]: text })).toThrow(new StartupError(`--${name} needs --${needed}.`));
  });
});
