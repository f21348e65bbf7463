import crypto from 'node:crypto';
import http from 'node:http';
import { syncBuiltinESMExports } from 'node:module';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { LoginThrottle } from '../../src/identity/tokens/throttle.ts';
import { limiter } from '../../src/platform/index.ts';
import { PASSWORD, startIdentity } from './cloud.js';

// Hundreds of hashes at their true cost would take minutes.
const { scrypt } = crypto;
function hashWith(replacement) {
  crypto.scrypt = replacement;
  syncBuiltinESMExports();
}
beforeAll(() =>
  hashWith((password, salt, bytes, _options, done) => scrypt(password, salt, bytes, { N: 2 }, done)),
);
afterAll(() => hashWith(scrypt));

async function start() {
  const cloud = await startIdentity();
  onTestFinished(cloud.stop);
  const statusFrom = (localAddress, method, section) =>
    new Promise((resolve, reject) => {
      const options = { method: 'POST', localAddress, headers: { 'content-type': 'application/json' } };
      http
        .request(`${cloud.origin}/identity/v3/auth/tokens`, options, (reply) =>
          resolve(reply.resume().statusCode),
        )
        .on('error', reject)
        .end(JSON.stringify({ auth: { identity: { methods: [method], [method]: section } } }));
    });
  const logInFrom = (address, name, password) =>
    statusFrom(address, 'password', { user: { name, domain: { id: 'default' }, password } });
  await cloud.create('user', { name: 'ada', password: PASSWORD });
  return { ...cloud, logInFrom };
}

async function repeat(count, attempt) {
  const statuses = [];
  for (let at = 0; at < count; at++) statuses.push(await attempt(at));
  return statuses;
}

const times = (count, status) => Array(count).fill(status);
const TEN_AND_NO_MORE = [...times(10, 401), 429];

test('ten failures stop one address for one account, whether it exists or not, until Retry-After', async () => {
  const { logInFrom, withPassword, clock } = await start();
  for (const name of ['ada', 'nobody']) {
    const spelling = (at) => (at % 2 ? name : ` ${name.toUpperCase()}`);
    expect(await repeat(11, (at) => logInFrom('127.0.0.1', spelling(at), 'wrong'))).toEqual(TEN_AND_NO_MORE);
  }
  expect(await logInFrom('127.0.0.2', 'ada', PASSWORD)).toBe(201);

  const refusal = await withPassword({ name: 'ada', domain: { name: 'Default' } }, PASSWORD);
  expect([refusal.status, refusal.body.error.message]).toEqual([
    429,
    expect.stringContaining('failed logins'),
  ]);
  const seconds = Number(refusal.headers.get('retry-after'));
  expect(seconds).toBeLessThanOrEqual(60);
  clock.advance(seconds * 1000);
  expect(await logInFrom('127.0.0.1', 'ada', PASSWORD)).toBe(201);
  expect(await repeat(2, () => logInFrom('127.0.0.1', 'ada', 'wrong'))).toEqual([401, 429]);
});

test('guesses that are sent at once are not all tried, and good logins at once all pass', async () => {
  const { logInFrom } = await start();
  const burst = (password) => Promise.all(times(40).map(() => logInFrom('127.0.0.1', 'ada', password)));
  expect(await burst(PASSWORD)).toEqual(times(40, 201));
  const tried = (await burst('wrong')).filter((status) => status !== 429);
  expect(tried.length).toBeLessThanOrEqual(12);
});

test('an address that tries many accounts is stopped', async () => {
  const { logInFrom } = await start();
  const statuses = await repeat(110, (at) => logInFrom('127.0.0.2', `user-${at}`, 'wrong'));
  expect([statuses.slice(0, 100), statuses.at(-1)]).toEqual([times(100, 401), 429]);
  expect(await logInFrom('127.0.0.1', 'ada', PASSWORD)).toBe(201);
});

test('an account that is tried from many addresses gives each one guess, and still admits its user', async () => {
  const { logInFrom } = await start();
  await repeat(50, (at) => logInFrom(`127.0.1.${at + 1}`, 'ada', 'wrong'));
  expect(await repeat(2, () => logInFrom('127.0.0.2', 'ada', 'wrong'))).toEqual([401, 429]);
  expect(await logInFrom('127.0.0.3', 'ada', PASSWORD)).toBe(201);
});

test('application credentials and changes of password are throttled too', async () => {
  const { tenant, logIn } = await start();
  const { client, user } = await tenant();
  const asked = { application_credential: { name: 'ci' } };
  const made = await client.ok('POST', `/users/${user.id}/application_credentials`, asked);
  const guess = { id: made.application_credential.id, secret: 'wrong' };
  const withSecret = async () => (await logIn('application_credential', guess)).status;
  expect(await repeat(11, withSecret)).toEqual(TEN_AND_NO_MORE);

  const change = { user: { original_password: 'wrong', password: 'new' } };
  const withChange = async () => (await client.post(`/users/${user.id}/password`, change)).status;
  expect(await repeat(11, withChange)).toEqual(TEN_AND_NO_MORE);
});

test('the addresses of one IPv6 /64 count as one', async () => {
  const throttle = new LoginThrottle({ now: () => 1_000_000 });
  const guess = (address) => throttle.matches({ address, account: { id: 'ada' }, secret: 'wrong' }, null);
  await repeat(10, (at) => guess(`2001:db8::${at}`));
  await expect(guess('2001:db8::ffff:1')).rejects.toMatchObject({ status: 429 });
  expect(await guess('2001:db8:0:1::1')).toBe(false);
});

test('a full queue answers 503 with Retry-After', async () => {
  const inTurn = limiter(1, 1, 'Busy.');
  const outcomes = await Promise.allSettled(times(3).map(() => inTurn(async () => 'done')));
  expect(outcomes).toMatchObject([
    { value: 'done' },
    { value: 'done' },
    { reason: { status: 503, headers: { 'retry-after': '5' } } },
  ]);
});
