import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { demandsIn } from '../../src/cli/lease/demand.ts';
import { callBerth } from '../support/in-process.js';
import { storageForTest } from '../support/storage.js';

/** Runs where there is nothing to log in with, so a message shows that it came before any request. */
async function berthLease(line, env = {}) {
  const { dataDir: cwd } = await storageForTest();
  writeFileSync(path.join(cwd, 'large'), Buffer.alloc(49_150));
  const args = Array.isArray(line) ? line : line.split(' ');
  return callBerth(['lease', ...args], { HOME: cwd, ...env }, cwd);
}

test.each([
  ['create --for 1h --start 2030-01-02T09:00', "Bad --start: '2030-01-02T09:00' has no time zone"],
  ['create --until 2030-01-02', "Bad --until: '2030-01-02' has no time zone"],
  ['find --for 1h --after 2030-01-02T09:00:00', 'has no time zone'],
  ['extend a --until 2030-01-02T09:00', 'has no time zone'],
  ['create --for 1h --start tomorrow', "'tomorrow' is not an ISO 8601 time"],
  ['create --until 2030-02-30T09:00Z', 'is not an ISO 8601 time'],
  ['create --for 3', "Bad --for: '3' is not a length of time"],
  ['create --for 0h', "Bad --for: '0h'"],
  ['create', 'with --for or --until'],
  ['extend a', 'with --for or --until'],
  ['create --for 1h --until 2030-01-02T09:00Z', 'cannot be used with'],
  ['create --start earliest --until 2030-01-02T09:00Z', 'needs a length'],
  ['create --for 1h --count 0', "Bad --count: '0'"],
  ['create --for 1h --count 2 --machine n1', 'cannot be used with'],
  ['create --for 1h --where vcpus', '< and > need quotes'],
  ['create --for 1h --where vcpus=>4', "Bad --where: 'vcpus=>4'"],
  ['create --for 1h --where gpu_model=', 'Bad --where'],
  ['create --for 1h --where \x1b[2J', "Bad --where: '\\x1b[2J'"],
  ['create --for 1h --key laptop', 'which need --image'],
  ['create --for 1h --image a --user-data missing', 'Cannot read the user data missing'],
  ['create --for 1h --image a --user-data large', 'user data may have 49149'],
  ['create --for 1h --idempotency-key ', 'Bad --idempotency-key'],
  ['create --for 1h --idempotency-key clé', 'Bad --idempotency-key'],
  ['find --for 1h --limit 21', 'Bad --limit'],
  ['wait a --timeout soon', 'Bad --timeout'],
  ['list --os-cloud lab --data-dir here', 'cannot be used with'],
  ['list', 'source an openrc file'],
])('%j is refused in one line', async (line, message) => {
  const { status, stdout, stderr } = await berthLease(line);
  expect({ status, stdout }).toEqual({ status: 1, stdout: '' });
  expect(stderr).toMatch(/^berth: [^\n]+\n$/);
  expect(stderr).toContain(message);
});

test.each([
  [{ OS_USERNAME: 'ada', OS_PASSWORD: 'hunter2' }, 'it has no OS_USER_DOMAIN_NAME or OS_USER_DOMAIN_ID'],
  [{ OS_USER_ID: 'ada', OS_PASSWORD: '' }, 'it has no OS_PASSWORD'],
  [{ OS_USER_ID: 'ada', OS_PASSWORD: 'hunter2' }, 'it has no OS_AUTH_URL'],
])('half a login in the variables names what is missing', async (env, message) => {
  const { status, stderr } = await berthLease('list', env);
  expect([status, stderr]).toEqual([1, `berth: Cannot use the login in the OS_* variables: ${message}\n`]);
});

test("conditions become Blazar's filter", () => {
  const where = ['a=A 100', 'b != 1', 'c<2', 'd<=3', 'e>4', 'f>=5', 'g==x=y'];
  expect(JSON.parse(demandsIn({ where })[0].filter)).toEqual([
    'and',
    ['==', '$a', 'A 100'],
    ['!=', '$b', '1'],
    ['<', '$c', '2'],
    ['<=', '$d', '3'],
    ['>', '$e', '4'],
    ['>=', '$f', '5'],
    ['==', '$g', 'x=y'],
  ]);
});
