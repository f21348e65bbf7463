import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { parse } from 'yaml';
import { readSwitchPlan } from '../../../src/network/index.ts';
import { parseVlanList } from '../../../src/network/switches/drivers/vlan-list.ts';
import { documentedPlan } from './support.js';

const PLAN = documentedPlan();
const TRUNK_COMMANDS = / +add: \|.*?vlan none\n +exit\n/s;
const dir = mkdtempSync(path.join(tmpdir(), 'berth-plan-'));
const file = path.join(dir, 'switches.yaml');
for (const name of ['switch.key', 'known_hosts', '100%.key']) writeFileSync(path.join(dir, name), '');
afterAll(() => rmSync(dir, { recursive: true }));

function read(content) {
  writeFileSync(file, content);
  return readSwitchPlan(file);
}

test.each([
  ['as the manual has it', PLAN],
  ['saved on Windows', `\uFEFF${PLAN.replaceAll('\n', '\r\n')}`],
  ['with TRUE in capitals', PLAN.replace('true', 'TRUE')],
  ['as JSON', JSON.stringify(parse(PLAN))],
])('a plan is read %s', async (_, content) => {
  const plan = await read(content);
  expect([...plan.switches.keys()]).toEqual(['lab', 'tor1']);
  expect(plan.cables).toEqual([
    { host: 'kvm1', physicalNetwork: 'physnet1', switchName: 'tor1', port: 'Gi1/0/1' },
    { host: 'kvm1', physicalNetwork: 'storage', switchName: 'lab', port: 'kvm1-eth2' },
    { host: 'kvm2', physicalNetwork: 'physnet1', switchName: 'tor1', port: 'Gi1/0/2' },
  ]);
});

test('a plan for nodes alone needs neither hosts nor commands for trunks', async () => {
  const plan = await read(
    PLAN.replace(/\nhosts:.*/s, '')
      .replace(TRUNK_COMMANDS, '')
      .replace(/ +vlan-pattern.*\n/, ''),
  );
  expect(plan.cables).toEqual([]);
  expect(plan.switches.get('tor1').access).toBeDefined();
});

test.each(['1.10', '007', '1:20'])('port %s stays as it was typed', async (port) => {
  expect((await read(PLAN.replace('Gi1/0/1', port))).cables[0].port).toBe(port);
});

test.each(
  [
    [PLAN, '', 'switches is missing'],
    [PLAN, '- lab', 'the file must be lines of `key: value`'],
    ['  kvm2:', '  kvm1:', 'not valid YAML: duplicate key at line'],
    ['\nhosts:', '\nhost:', 'the file has the key "host", which is not one of switches, hosts'],
    ['driver: ovs', 'driver: snmp', 'switches.lab.driver is "snmp", which is not one of ovs, ssh'],
    ['unix:/run', '/run', 'switches.lab.database is "/run/openvswitch/db.sock", which is not unix:/PATH'],
    ['  tor1:', '  twin: {driver: ovs, database: "unix:/run/openvswitch/db.sock"}\n  tor1:', 'as lab is'],
    ['user: berth', 'password: secret', 'switches.tor1 has the key "password"'],
    ['user: berth', 'user:', 'switches.tor1.user is empty'],
    ['192.0.2.10', '-v', 'switches.tor1.address is "-v", which is not a host name or address'],
    ['terminal: true', 'terminal: yes', 'terminal is "yes", which is not true or false'],
    ['terminal: true', 'timeout-seconds: 5s', 'timeout-seconds is "5s", which is not a whole number'],
    ['terminal: true', 'ssh-port: 70000', 'ssh-port must be from 1 to 65535'],
    ['terminal: true', 'error-patterns: ["("]', 'error-patterns, item 1, cannot be used'],
    ['switch.key', 'absent.key', 'absent.key, which cannot be read (ENOENT)'],
    ['switch.key', '100%.key', 'but ssh gives'],
    ['(all|none', '(?:all|none', 'vlan-pattern must have one group'],
    ['add {vlan}', 'add {id}', 'commands.add, item 2, has the unknown placeholder {id}'],
    ['remove {vlan}', 'remove 100', 'commands.remove must use {vlan}'],
    [/ +remove-last:.*?exit\n/s, '', 'commands.remove-last is missing'],
    ['    parking-vlan: 999\n', '', 'switches.tor1.parking-vlan is missing'],
    ['parking-vlan: 999', 'parking-vlan: 4095', 'parking-vlan must be from 1 to 4094'],
    ['VLAN: (\\d+)', 'VLAN: \\d+', 'access-pattern must have one group'],
    ['access vlan {vlan}', 'access vlan 1', 'commands.set-access must use {vlan}'],
    [/ +set-access:.*?exit\n/s, '', 'access-pattern has no use without the command set-access'],
    [TRUNK_COMMANDS, '', 'hosts.kvm1.physnet1.switch has no commands for trunks'],
    ['switch: lab', 'switch: tor2', 'hosts.kvm1.storage.switch is "tor2", which is not one of lab, tor1'],
    ['Gi1/0/2', 'Gi1/0/1', 'hosts.kvm2.physnet1 has port Gi1/0/1 of tor1, as hosts.kvm1.physnet1 has'],
    [
      'Gi1/0/2',
      '"Gi1/0/2,Gi1/0/3"',
      'hosts.kvm2.physnet1.port is "Gi1/0/2,Gi1/0/3", which is not a port name',
    ],
    ['Gi1/0/2', '"Gi1/0/2\\n"', 'which is not a port name'],
  ].map(([right, wrong, cause]) => ({ cause, content: PLAN.replace(right, wrong) })),
)('refused: $cause', async ({ content, cause }) => {
  const { message } = await read(content).catch((error) => error);
  expect(message).toContain(`Cannot use the switch plan ${file}: `);
  expect(message).toContain(cause);
});

test.each([
  ['10,20-22', new Set([10, 20, 21, 22])],
  ['10 20 to 22', new Set([10, 20, 21, 22])],
  ['10,\n    20', new Set([10, 20])],
  ['NONE', new Set()],
  ['ALL', 'all'],
  ['1-4094', 'all'],
])("a switch's list %j is read", (text, allowed) => {
  expect(parseVlanList(text)).toEqual(allowed);
});

test.each([' ', '10,20,', '22-20', '10,blue', '10-'])("a switch's list %j is not guessed at", (text) => {
  expect(() => parseVlanList(text)).toThrow('vlan-pattern found');
});
