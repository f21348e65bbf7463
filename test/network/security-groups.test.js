import { randomUUID } from 'node:crypto';
import { beforeEach, describe, expect, test } from 'vitest';
import { hostGroups } from '../../src/network/security-groups/index.ts';
import { outcome, useNetwork } from './support.js';

const cloud = useNetwork({ hosts: {} });
let project;
let group;

const postGroup = (client, fields) => client.post('/security-groups', { security_group: fields });
const makeGroup = async (client, fields = {}) => (await postGroup(client, fields)).body.security_group;
const putGroup = (client, { id }, fields) => client.put(`/security-groups/${id}`, { security_group: fields });
const deleteGroup = (client, { id }) => client.delete(`/security-groups/${id}`);
const showGroup = async ({ id }) => (await cloud.admin.ok('GET', `/security-groups/${id}`)).security_group;
const groupsOf = async (client, query = '') =>
  (await client.ok('GET', `/security-groups?${query}`)).security_groups;
const rulesOf = async (client, query = '') =>
  (await client.ok('GET', `/security-group-rules?${query}`)).security_group_rules;

const ingress = (fields) => ({ security_group_id: group.id, direction: 'ingress', ...fields });
const postRule = (fields, client = project) =>
  client.post('/security-group-rules', { security_group_rule: ingress(fields) });
const postRules = (...rules) =>
  project.post('/security-group-rules', { security_group_rules: rules.map(ingress) });
const range = (protocol, min, max) => ({ protocol, port_range_min: min, port_range_max: max });
const setQuota = (quota) => cloud.admin.ok('PUT', `/quotas/${project.projectId}`, { quota });
const forHosts = (...ids) => cloud.app.db.read((reader) => hostGroups(reader, ids));
const summary = ({ security_group_rules: rules }) =>
  rules.map((rule) => `${rule.direction} ${rule.ethertype} ${rule.remote_group_id}`).sort();

beforeEach(async () => {
  project = cloud.newProject();
  group = await makeGroup(project, { name: 'web' });
});

describe('the default group', () => {
  test('is made once, however many requests need it at the same time', async () => {
    const fresh = cloud.newProject();
    const network = await fresh.network();
    const needs = [
      () => fresh.port(network),
      () => groupsOf(fresh),
      () => rulesOf(fresh),
      () => makeGroup(fresh),
    ];
    await Promise.all([...needs, ...needs].map((need) => need()));
    const [made, ...others] = await groupsOf(fresh, 'name=default');
    expect(others).toEqual([]);
    expect(summary(made)).toEqual([
      'egress IPv4 null',
      'egress IPv6 null',
      `ingress IPv4 ${made.id}`,
      `ingress IPv6 ${made.id}`,
    ]);
    expect((await fresh.list('ports')).map((port) => port.security_groups)).toEqual([[made.id], [made.id]]);
  });

  test("is made for another project by an admin's list, and by nobody else's", async () => {
    const query = `project_id=${randomUUID()}`;
    expect(await groupsOf(project, query)).toEqual([]);
    expect(
      (await cloud.admin.ok('GET', `/quotas/${query.slice(11)}/details`)).quota.security_group.used,
    ).toBe(0);
    expect(await groupsOf(cloud.admin, query)).toMatchObject([{ name: 'default' }]);
  });

  test('keeps its name to itself, and only an admin deletes it', async () => {
    const [first] = await groupsOf(project, 'name=default');
    const replies = [
      await postGroup(project, { name: 'Default' }),
      await putGroup(project, group, { name: 'default' }),
      await putGroup(project, first, { name: 'other' }),
      await putGroup(project, first, { description: 'ours' }),
      await deleteGroup(project, first),
      await deleteGroup(cloud.admin, first),
    ];
    expect(replies.map(outcome)).toEqual([
      '409 SecurityGroupDefaultAlreadyExists',
      '409 SecurityGroupDefaultAlreadyExists',
      '409 SecurityGroupCannotUpdateDefault',
      '200',
      '409 SecurityGroupCannotRemoveDefault',
      '204',
    ]);
    expect(await groupsOf(project, 'name=default')).toMatchObject([
      { id: expect.not.stringMatching(first.id) },
    ]);
  });
});

describe('groups', () => {
  test('start with egress only, are stateful, and are seen by their project alone', async () => {
    expect(summary(group)).toEqual(['egress IPv4 null', 'egress IPv6 null']);
    expect(await showGroup(group)).toEqual({ ...group, stateful: true });
    expect((await postGroup(project, { stateful: false })).body.NeutronError.message).toContain('stateless');

    const other = cloud.newProject();
    const own = await makeGroup(other);
    const replies = [
      await putGroup(other, group, {}),
      await deleteGroup(other, group),
      await postRule({}, other),
      await postRule({ remote_group_id: own.id }),
    ];
    expect(replies.map(outcome)).toEqual(Array(4).fill('404 SecurityGroupNotFound'));
    expect(await rulesOf(other, `security_group_id=${group.id}`)).toEqual([]);
  });

  test('take with them the rules that name them', async () => {
    const remote = await makeGroup(project);
    await postRule({ remote_group_id: remote.id });
    expect(outcome(await deleteGroup(project, remote))).toBe('204');
    const { security_group_rules } = group;
    expect(await showGroup(group)).toMatchObject({ security_group_rules, revision_number: 3 });
    expect([...(await forHosts(group.id, remote.id)).keys()]).toEqual([group.id]);
  });

  test('deleted while ports and rules come to name them, either stay or are not found', async () => {
    const network = await project.network();
    const other = await project.port(network);
    for (const join of [
      (id) => project.post('/ports', { port: { network_id: network.id, security_groups: [id] } }),
      (id) => project.put(`/ports/${other.id}`, { port: { security_groups: [id] } }),
    ]) {
      const doomed = await makeGroup(project);
      const [joined, ruled, deleted] = await Promise.all([
        join(doomed.id),
        postRule({ remote_group_id: doomed.id }),
        deleteGroup(project, doomed),
      ]);
      expect(`${outcome(joined)},${outcome(deleted)}`).toMatch(
        /^(20[01],409 SecurityGroupInUse|404 SecurityGroupNotFound,204)$/,
      );
      expect([201, 404]).toContain(ruled.status);
    }
  });

  test('count against quotas with their first rules, also in a race', async () => {
    await setQuota({ security_group: 4 });
    const replies = await Promise.all([1, 2, 3, 4].map(() => postGroup(project, {})));
    expect(replies.map(outcome).sort()).toEqual(['201', '201', '409 OverQuota', '409 OverQuota']);
    await setQuota({ security_group: -1, security_group_rule: 11 });
    expect(outcome(await postGroup(project, {}))).toBe('409 OverQuota');
    expect(outcome(await postRules({ protocol: 'tcp' }, { protocol: 'udp' }))).toBe('409 OverQuota');
    expect(outcome(await postRule({}))).toBe('201');
  });
});

describe('rules', () => {
  const ANY = { protocol: null, ports: null, icmp: null, remoteCidr: null, remoteGroupId: null };

  test.each([
    [{ protocol: 'any', remote_ip_prefix: '0.0.0.0/0' }, { protocol: null }, {}],
    [{ protocol: 0 }, { protocol: '0' }, {}],
    [range('TCP', '22', 23), range('tcp', 22, 23), { protocol: 6, ports: { first: 22, last: 23 } }],
    [range(132, 9, 9), range('132', 9, 9), { protocol: 132, ports: { first: 9, last: 9 } }],
    [range('udp', 1, 65535), range('udp', null, null), { protocol: 17 }],
    [range('icmp', 0, 0), range('icmp', 0, 0), { protocol: 1, icmp: { type: 0, code: 0 } }],
    [
      { ...range('icmp', 128, null), ethertype: 'ipv6' },
      { protocol: 'ipv6-icmp', ethertype: 'IPv6' },
      { ipVersion: 6, protocol: 58, icmp: { type: 128, code: null } },
    ],
    [
      { remote_ip_prefix: '10.1.2.3/16' },
      { remote_ip_prefix: '10.1.2.3/16', normalized_cidr: '10.1.0.0/16' },
      { remoteCidr: '10.1.0.0/16' },
    ],
    [
      { remote_ip_prefix: 'FD00:0::1', ethertype: 'IPv6' },
      { remote_ip_prefix: 'fd00::1/128' },
      { ipVersion: 6, remoteCidr: 'fd00::1/128' },
    ],
  ])('%j is shown as %j, and reaches hosts', async (fields, shown, forHost) => {
    const rule = (await postRule(fields)).body.security_group_rule;
    expect(rule).toMatchObject(shown);
    expect((await showGroup(group)).security_group_rules).toContainEqual(rule);
    const { rules } = (await forHosts(group.id)).get(group.id);
    expect(rules).toContainEqual({ ...ANY, direction: 'ingress', ipVersion: 4, ...forHost });
  });

  test('that make no sense are refused, and change nothing', async () => {
    const refusals = [
      [{ direction: 'both' }, 'HTTPBadRequest'],
      [{ ethertype: 'ARP' }, 'SecurityGroupRuleInvalidEtherType'],
      [{ protocol: 'constructor' }, 'SecurityGroupRuleInvalidProtocol'],
      [{ protocol: 256 }, 'SecurityGroupRuleInvalidProtocol'],
      [{ protocol: 'ipv6-frag' }, 'SecurityGroupEthertypeConflictWithProtocol'],
      [{ protocol: 58 }, 'SecurityGroupEthertypeConflictWithProtocol'],
      [range(null, 80, 80), 'SecurityGroupProtocolRequiredWithPorts'],
      [range('gre', 80, 80), 'SecurityGroupInvalidProtocolForPort'],
      [range('ip', 80, 80), 'SecurityGroupInvalidProtocolForPort'],
      [range('tcp', 0, 80), 'SecurityGroupInvalidPortValue'],
      [range('tcp', 80, 65536), 'SecurityGroupInvalidPortValue'],
      [range('tcp', 80, 79), 'SecurityGroupInvalidPortRange'],
      [range('tcp', 80, null), 'SecurityGroupInvalidPortRange'],
      [range('icmp', 8, 256), 'SecurityGroupInvalidIcmpValue'],
      [range('icmp', null, 0), 'SecurityGroupMissingIcmpType'],
      [{ remote_ip_prefix: '10.0.0.0/33' }, 'HTTPBadRequest'],
      [{ remote_ip_prefix: '10.0.0.0/8 accept' }, 'HTTPBadRequest'],
      [{ remote_ip_prefix: '::/0' }, 'SecurityGroupRuleParameterConflict'],
      [{ remote_ip_prefix: '10.0.0.0/8', remote_group_id: group.id }, 'SecurityGroupMultipleRemoteEntites'],
      [{ remote_address_group_id: randomUUID() }, 'HTTPBadRequest'],
      [{ project_id: 'another' }, 'HTTPBadRequest'],
    ];
    for (const [fields, type] of refusals) {
      expect([fields, outcome(await postRule(fields))]).toEqual([fields, `400 ${type}`]);
    }
    expect(await showGroup(group)).toEqual(group);
  });

  test('are duplicates however they are spelled, also in a race', async () => {
    const spellings = [
      { protocol: 'tcp' },
      { protocol: 6, remote_ip_prefix: '0.0.0.0/0' },
      range('6', 1, 65535),
    ];
    expect(outcome(await postRules(...spellings))).toBe('409 DuplicateSecurityGroupRuleInPost');
    const replies = await Promise.all(spellings.map((fields) => postRule(fields)));
    expect(replies.map(outcome).sort()).toEqual(['201', ...Array(2).fill('409 SecurityGroupRuleExists')]);
  });

  test('are made in bulk for one group, listed by their fields, and deleted', async () => {
    const elsewhere = { security_group_id: (await makeGroup(project)).id };
    expect(outcome(await postRules({}, elsewhere))).toBe('400 SecurityGroupNotSingleGroupRules');
    const { body } = await postRules(range('tcp', 443, 443), range('tcp', 22, 22), { protocol: 'udp' });
    const [https, ssh] = body.security_group_rules;
    expect(await rulesOf(project, 'protocol=tcp&sort_key=port_range_min')).toEqual([ssh, https]);
    expect(await rulesOf(project, `protocol=tcp&sort_key=port_range_min&marker=${ssh.id}`)).toEqual([https]);

    await project.ok('DELETE', `/security-group-rules/${ssh.id}`);
    expect(outcome(await project.delete(`/security-group-rules/${ssh.id}`))).toBe(
      '404 SecurityGroupRuleNotFound',
    );
    expect(await rulesOf(project, 'port_range_max=22')).toEqual([]);
  });

  test("that an admin adds belong to the group's project, and may name another's group", async () => {
    const monitoring = await makeGroup(cloud.admin);
    const { body } = await postRule({ remote_group_id: monitoring.id }, cloud.admin);
    expect(await rulesOf(project, `remote_group_id=${monitoring.id}`)).toEqual([body.security_group_rule]);
  });
});
