import fc from 'fast-check';
import { expect, test } from 'vitest';
import { blocksOf, subtract } from '../../src/network/ip.ts';
import { outcome, useNetwork } from './support.js';

const cloud = useNetwork({ hosts: {} });

const postPool = (project, fields) =>
  project.post('/subnetpools', { subnetpool: { name: 'pool', prefixes: ['10.0.0.0/22'], ...fields } });
const makePool = async (project, fields) => (await postPool(project, fields)).body.subnetpool;
const putPool = (project, { id }, subnetpool) => project.put(`/subnetpools/${id}`, { subnetpool });

/** Asks for a subnet on a new network. Gives its CIDR, or the refusal. */
async function take(project, pool, fields = {}) {
  const { id } = await project.network();
  const subnet = { network_id: id, ip_version: pool.ip_version, subnetpool_id: pool.id, ...fields };
  const reply = await project.post('/subnets', { subnet });
  return reply.body.subnet?.cidr ?? outcome(reply);
}

test('a pool merges its prefixes, and an update only adds to them', async () => {
  const project = cloud.newProject();
  const pool = await makePool(project, {
    prefixes: ['10.0.1.0/24', '10.9.0.7/24', '10.0.0.0/24', '10.0.0.0/25'],
  });
  expect(pool).toMatchObject({
    prefixes: ['10.0.0.0/23', '10.9.0.0/24'],
    ip_version: 4,
    min_prefixlen: '8',
    default_prefixlen: '8',
    max_prefixlen: '32',
    default_quota: null,
    shared: false,
    is_default: false,
  });
  for (const prefixes of [['10.0.0.0/23'], ['10.0.0.0/24', '10.9.0.0/24'], []]) {
    expect(outcome(await putPool(project, pool, { prefixes }))).toBe('400 IllegalSubnetPoolPrefixUpdate');
  }
  expect(outcome(await putPool(project, pool, { prefixes: ['::/0'] }))).toBe('400 PrefixVersionMismatch');
  expect(outcome(await putPool(project, pool, { min_prefixlen: 9 }))).toBe(
    '400 IllegalSubnetPoolPrefixBounds',
  );
  await putPool(project, pool, { prefixes: ['10.0.2.0/23', ...pool.prefixes], default_prefixlen: '24' });
  expect(await project.list('subnetpools', 'default_prefixlen=24')).toMatchObject([
    { prefixes: ['10.0.0.0/22', '10.9.0.0/24'], name: 'pool', revision_number: 2 },
  ]);
});

test('prefixes are added, and removed unless a subnet uses them', async () => {
  const project = cloud.newProject();
  const pool = await makePool(project, { default_prefixlen: 24 });
  await take(project, pool, { cidr: '10.0.1.0/24' });
  const scattered = Array.from({ length: 1000 }, (_, index) => `10.${8 + (index >> 8)}.${index % 256}.0/25`);
  const steps = [
    ['add', ['10.0.4.0/22', '10.0.0.0/24'], ['10.0.0.0/21']],
    ['remove', ['10.0.2.0/23', '10.0.6.0/23', '10.7.0.0/16'], ['10.0.0.0/23', '10.0.4.0/23']],
    ['remove', ['10.0.0.0/24', '10.0.1.128/25'], '400 IllegalSubnetPoolPrefixUpdate'],
    ['remove', ['::/0'], '400 PrefixVersionMismatch'],
    ['add', ['fd00::/48'], '400 PrefixVersionMismatch'],
    ['add', [], '400 HTTPBadRequest'],
    ['add', scattered, '400 HTTPBadRequest'],
    ['remove', ['10.0.0.0/24', '10.0.4.0/22'], ['10.0.1.0/24']],
  ];
  for (const [action, prefixes, expected] of steps) {
    const reply = await project.put(`/subnetpools/${pool.id}/${action}_prefixes`, { prefixes });
    expect(reply.body.prefixes ?? outcome(reply), `${action} ${prefixes[0]}`).toEqual(expected);
  }
  expect(await take(project, pool)).toBe('409 SubnetAllocationError');
  expect((await project.show('subnetpool', pool)).revision_number).toBe(4);
});

test.each([
  [{ prefixes: [] }, '400 EmptySubnetPoolPrefixList'],
  [{ prefixes: ['10.0.0.0/8', 'fd00::/48'] }, '400 PrefixVersionMismatch'],
  [{ prefixes: ['10.0.0.0'] }, '400 HTTPBadRequest'],
  [{ name: '' }, '400 HTTPBadRequest'],
  [{ default_quota: -1 }, '400 HTTPBadRequest'],
  [{ address_scope_id: 'scope' }, '400 HTTPBadRequest'],
  [{ max_prefixlen: 33 }, '400 IllegalSubnetPoolPrefixBounds'],
  [{ min_prefixlen: 25, max_prefixlen: 24 }, '400 IllegalSubnetPoolPrefixBounds'],
  [{ default_prefixlen: 25, max_prefixlen: 24 }, '400 IllegalSubnetPoolPrefixBounds'],
  [{ shared: true }, '403 PolicyNotAuthorized'],
  [{ is_default: true }, '403 PolicyNotAuthorized'],
])('a pool with %j is refused', async (fields, expected) => {
  expect(outcome(await postPool(cloud.newProject(), fields))).toBe(expected);
});

test('subnets come from the smallest gap that fits', async () => {
  const project = cloud.newProject();
  const pool = await makePool(project, { min_prefixlen: 23, default_prefixlen: 24, max_prefixlen: 31 });
  const steps = [
    [{ cidr: '10.0.3.0/25' }, '10.0.3.0/25'],
    [{ prefixlen: '26' }, '10.0.3.128/26'],
    [{}, '10.0.2.0/24'],
    [{ gateway_ip: '10.0.1.254' }, '10.0.1.0/24'],
    [{ prefixlen: 23 }, '409 SubnetAllocationError'],
    [{ cidr: '10.0.3.128/25' }, '409 SubnetAllocationError'],
    [{ cidr: '10.1.0.0/24' }, '409 SubnetAllocationError'],
    [{ prefixlen: 22 }, '400 MinPrefixSubnetAllocationError'],
    [{ prefixlen: 32 }, '400 MaxPrefixSubnetAllocationError'],
    [{ prefixlen: 31 }, '400 HTTPBadRequest'],
    [{ prefixlen: 24, cidr: '10.0.0.0/24' }, '400 BadRequest'],
    [{ ip_version: 6 }, '400 BadRequest'],
    [{ use_default_subnetpool: true }, '400 BadRequest'],
    [{ allocation_pools: [{ start: '10.0.0.2', end: '10.0.0.9' }] }, '400 BadRequest'],
    [{ subnetpool_id: 'prefix_delegation' }, '400 HTTPBadRequest'],
    [{}, '10.0.0.0/24'],
  ];
  for (const [fields, expected] of steps) {
    expect(await take(project, pool, fields), JSON.stringify(fields)).toBe(expected);
  }
});

test('a pool passes over addresses that no subnet may have', async () => {
  const project = cloud.newProject();
  expect(await take(project, await makePool(project, { prefixes: ['0.0.0.0/0'] }))).toBe('1.0.0.0/8');
});

test('a subnet holds its pool and its prefix until it is deleted', async () => {
  const project = cloud.newProject();
  const pool = await makePool(project, { prefixes: ['fd00::/64'] });
  expect(await take(project, pool, { ipv6_address_mode: 'slaac' })).toBe('fd00::/64');
  expect(outcome(await project.delete(`/subnetpools/${pool.id}`))).toBe('400 SubnetPoolDeleteError');
  const [subnet] = await project.list('subnets', `subnetpool_id=${pool.id}`);
  const beside = { network_id: subnet.network_id, subnetpool_id: null };
  expect(await take(project, pool, { ...beside, cidr: 'fd01::/64' })).toBe(
    '400 NetworkSubnetPoolAffinityError',
  );
  expect(await take(project, pool, { ...beside, cidr: '10.0.0.0/24', ip_version: 4 })).toBe('10.0.0.0/24');

  await project.ok('DELETE', `/networks/${subnet.network_id}`);
  expect(await take(project, pool)).toBe('fd00::/64');
  await project.ok('DELETE', `/subnets/${(await project.list('subnets'))[0].id}`);
  expect(outcome(await project.delete(`/subnetpools/${pool.id}`))).toBe('204');
  expect(outcome(await project.get(`/subnetpools/${pool.id}`))).toBe('404 SubnetPoolNotFound');
});

test("a project can use a shared pool but not change it, and cannot see another's own", async () => {
  const project = cloud.newProject();
  const hidden = await makePool(cloud.newProject(), { default_prefixlen: 24 });
  const shared = await makePool(cloud.admin, { default_prefixlen: 24, shared: true });
  expect(await take(project, hidden)).toBe('404 SubnetPoolNotFound');
  expect(await project.list('subnetpools', `id=${hidden.id}&id=${shared.id}`)).toEqual([shared]);
  expect(outcome(await putPool(project, shared, { name: 'mine' }))).toBe('403 PolicyNotAuthorized');
  expect(outcome(await project.delete(`/subnetpools/${shared.id}`))).toBe('403 PolicyNotAuthorized');
  expect(await take(project, shared)).toBe('10.0.0.0/24');
});

test.each([
  [{ prefixes: ['10.0.0.0/22'], default_prefixlen: 25, default_quota: 256 }, '10.0.1.128/25'],
  [{ prefixes: ['fd00::/60'], default_quota: 2 }, 'fd00:0:0:3::/64'],
])('the quota of %j holds for each project', async (fields, fourth) => {
  const pool = await makePool(cloud.admin, { ...fields, shared: true });
  const project = cloud.newProject();
  for (const taker of [project, project, cloud.newProject()]) expect(await take(taker, pool)).toContain('/');
  expect(await take(project, pool)).toBe('409 SubnetPoolQuotaExceeded');
  await putPool(cloud.admin, pool, { default_quota: null });
  expect(await take(project, pool)).toBe(fourth);
});

test('projects that race for a pool get distinct subnets, and the rest are refused', async () => {
  const pool = await makePool(cloud.admin, { default_prefixlen: 26, shared: true });
  const results = await Promise.all(Array.from({ length: 20 }, () => take(cloud.newProject(), pool)));
  expect(new Set(results.filter((each) => each.endsWith('/26'))).size).toBe(16);
  expect(results.filter((each) => each === '409 SubnetAllocationError')).toHaveLength(4);
});

test('each IP version has at most one default pool', async () => {
  const project = cloud.newProject();
  const fromDefault = () => take(project, { ip_version: 4 }, { use_default_subnetpool: true });
  expect(await fromDefault()).toBe('400 BadRequest');
  const fields = { default_prefixlen: 24, shared: true, is_default: true };
  const racing = ['a', 'b', 'c'].map((id) => postPool(cloud.admin, { ...fields, project_id: id }));
  expect((await Promise.all(racing)).map(outcome).sort()).toEqual([
    '201',
    '400 InvalidInput',
    '400 InvalidInput',
  ]);
  expect(outcome(await postPool(cloud.admin, { prefixes: ['fd00::/48'], is_default: true }))).toBe('201');
  expect(await fromDefault()).toBe('10.0.0.0/24');

  const own = await makePool(project);
  expect(outcome(await putPool(project, own, { is_default: true }))).toBe('403 PolicyNotAuthorized');
  expect(outcome(await putPool(cloud.admin, own, { is_default: true }))).toBe('400 InvalidInput');
});

test('the blocks of a difference hold exactly its numbers, and no two could be one', () => {
  const range = fc
    .tuple(fc.nat(40), fc.nat(20))
    .map(([low, length]) => ({ low: BigInt(low), high: BigInt(low + length) }));
  const ranges = fc.array(range, { maxLength: 4 });
  const numbers = (list) =>
    list.flatMap(({ low, high }) =>
      Array.from({ length: Number(high - low) + 1 }, (_, at) => Number(low) + at),
    );
  const property = fc.property(ranges, ranges, (whole, holes) => {
    const blocks = blocksOf(4, subtract(whole, holes));
    const left = new Set(numbers(whole).filter((number) => !numbers(holes).includes(number)));
    expect(numbers(blocks)).toEqual([...left].sort((a, b) => a - b));
    const parents = blocks.map(
      ({ low, prefixLength }) => `${low >> BigInt(33 - prefixLength)}/${prefixLength}`,
    );
    expect(new Set(parents).size).toBe(blocks.length);
  });
  fc.assert(property, { seed: 4096, numRuns: 300 });
});
