import { expect, test } from 'vitest';
import { callBerth } from '../support/in-process.js';
import { storageForTest } from '../support/storage.js';
import { environmentWith, HOST, startSource } from './source.js';

const QUERY = 'resources=VCPU:4&required=CUSTOM_FAST';

const explain = ({ dataDir }, ...args) => callBerth(['explain', '--data-dir', dataDir, ...args]);

test('an explanation is a table of conditions, and the nearest misses', async () => {
  const { status, stdout } = await explain(await startSource(), QUERY);
  expect(status).toBe(0);
  expect(stdout.replaceAll(HOST, 'UUID')).toMatchInlineSnapshot(`
    "0 of 2 trees (3 providers) can satisfy the query.

    Condition             Providers removed  Trees removed  Trees left
    required=CUSTOM_FAST                  1              1           1
    resources=VCPU:4                      2              1           0

    Nearest misses:
      hôte "1" (UUID)
        resources=VCPU:4: at most 1 can be had
      pool (00000000-0000-4000-8000-000000000003)
        required=CUSTOM_FAST
        resources=VCPU:4: no inventory of VCPU
    "
  `);
});

test('--json gives the answer of the API, also for a query in a URL or a line of a log', async () => {
  const source = await startSource();
  const answer = await source.admin.berth.ok('GET', `/placement/explain?${QUERY}`);
  for (const text of [
    `https://placement.example/allocation_candidates?${QUERY}`,
    '192.0.2.1 "GET /allocation_candidates?resources=VCPU%3A4&required=CUSTOM_FAST" status: 200 len: 53',
  ]) {
    expect(JSON.parse((await explain(source, '--json', text)).stdout)).toEqual(answer);
  }
});

test('a bad query ends with one line that names the cause', async () => {
  const source = await startSource();
  expect(await explain(source, 'resources=CUSTOM_NOPE:1')).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/^berth: .* failed: 400 [^{\n]*CUSTOM_NOPE[^{\n]*\n$/),
  });
  expect((await explain(source, 'VCPU:4')).stderr).toContain('not a query for candidates');
  expect((await explain(await storageForTest(), QUERY)).stderr).toContain('name a cloud with --cloud');
});

test('--cloud refuses a Placement that is not under the path of Berth', async () => {
  const { dataDir, origin } = await startSource();
  const env = environmentWith(dataDir, { auth_type: 'none', endpoint: origin });
  expect((await callBerth(['explain', '--cloud', 'old', QUERY], env)).stderr).toContain("is not Berth's");
});
