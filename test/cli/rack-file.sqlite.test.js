import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { readRackFile } from '../../src/cli/rack/rack-file.ts';
import { describeProblems } from '../../src/cli/tables/problems.ts';
import { scratchDir } from '../agent/qemu/scratch.js';

const SECRET = 'hush-Hush';
const HEADER = 'name,bmc address,username,password,mac,class,gpu model';
const ROWS = [
  `n1,127.0.0.11,admin,${SECRET},52:54:00:ab:cd:01,gpu,Café`,
  'n2,127.0.0.12,admin,007,52:54:00:ab:cd:02,gpu,H100',
];
const PLAIN = [HEADER, ...ROWS, ''].join('\n');
const NODES = [
  ['n1', '127.0.0.11', SECRET, '52:54:00:ab:cd:01', 'Café'],
  ['n2', '127.0.0.12', '007', '52:54:00:ab:cd:02', 'H100'],
].map(([name, host, password, mac, model]) => ({
  name,
  bmc: { host, username: 'admin', password },
  resource_class: 'gpu',
  properties: { gpu_model: model },
  nics: [{ mac }],
}));

function read(content, name = 'rack.csv') {
  const file = path.join(scratchDir(), name);
  writeFileSync(file, content);
  return readRackFile(file);
}

function nodesIn(content, name) {
  const { nodes, problems } = read(content, name);
  expect(problems).toEqual([]);
  return nodes.map(({ line: _line, ...node }) => node);
}

const problemsIn = (content, name) => describeProblems('f', read(content, name).problems);
const quoted = (text) => `"${text}"`;
const oneRow = (cells) => `name,${Object.keys(cells).map(quoted)}\nn1,${Object.values(cells).map(quoted)}\n`;

describe('a table', () => {
  test.each([
    ['as it is', PLAIN],
    ['with semicolons', PLAIN.replaceAll(',', ';')],
    ['with tabs', PLAIN.replaceAll(',', '\t')],
    ["with Excel's line for the separator", `sep=|\n${PLAIN.replaceAll(',', '|')}`],
    ['with a byte-order mark and CRLF', `\uFEFF${PLAIN.replaceAll('\n', '\r\n')}`],
    ['with bare CRs and no last one', PLAIN.trim().replaceAll('\n', '\r')],
    ["as Excel's Unicode text", Buffer.from(`\uFEFF${PLAIN.replaceAll(',', '\t')}`, 'utf16le')],
    ['under a title', `"Rack A" of the lab, row 3\nName,Rack A\n,,,\n${PLAIN}`],
    ['under a title with other separators', `Lab, room 2, rack 7\n\n${PLAIN.replaceAll(',', ';')}`],
    ['under headings of groups', `Node,BMC,,,,,\n${PLAIN}`],
    ['with comments', `# name, mac\n${HEADER}\n${ROWS[0]}\n#n3,127.0.0.13\n# a,"b\n${ROWS[1]}`],
    ['with a header that is a comment', `# ${PLAIN}`],
    ['with empty rows and columns', `${HEADER},,\n\n${ROWS[0]},,\n,,,,\n  \n${ROWS[1]}\n\n`],
    ['with its header repeated, and a total', `${HEADER}\n${ROWS[0]}\n${HEADER}\n${ROWS[1]}\nTotal,2,,`],
    ['with numbered rows', `#,${HEADER}\n1,${ROWS[0]}\n2,${ROWS[1]}`],
    ['with spaces around every cell', PLAIN.replaceAll(',', ' , ')],
    ['with quotes around every cell', PLAIN.replace(/[^,\n]+/g, quoted)],
    ['under a title with an address', `Rack A,127.0.0.1\n${PLAIN}`],
    [
      'with other headings',
      PLAIN.replace(HEADER, 'Host Name,iDRAC IP,IPMI_USER,BMC-Passwd,MAC Address,Resource  Class,GPU-Model'),
    ],
  ])('is read %s', (_, content) => {
    expect(nodesIn(content)).toEqual(NODES);
  });

  test.each([
    [{ mac: '52-54-00-AB-CD-01' }, { nics: [{ mac: '52:54:00:ab:cd:01' }] }],
    [{ mac: '5254.00ab.cd01' }, { nics: [{ mac: '52:54:00:ab:cd:01' }] }],
    [{ mac: '525400123401' }, { nics: [{ mac: '52:54:00:12:34:01' }] }],
    [{ mac: '52:54:0:b:cd:1' }, { nics: [{ mac: '52:54:00:0b:cd:01' }] }],
    [
      { macs: '525400abcd01 525400abcd02', physnet: 'lab', switch: 'tor', port: 'Eth 1/1; Eth 1/2' },
      {
        nics: [
          { mac: '52:54:00:ab:cd:01', network: 'lab', switch: 'tor', port: 'Eth 1/1' },
          { mac: '52:54:00:ab:cd:02', network: 'lab', switch: 'tor', port: 'Eth 1/2' },
        ],
      },
    ],
    [
      { 'NIC 1 MAC': '525400abcd01', mac2: '525400abcd02', switch: 'tor', 'Switch port 2': '7' },
      {
        nics: [
          { mac: '52:54:00:ab:cd:01', switch: undefined },
          { mac: '52:54:00:ab:cd:02', switch: 'tor', port: '7' },
        ],
      },
    ],
    [
      { driver: 'Fake Hardware', 'Boot Mode': 'Legacy' },
      { driver: 'fake-hardware', boot_mode: 'bios' },
    ],
    [{ bmc: '[::1]:6230', cipher: '3.0' }, { bmc: { host: '::1', port: 6230, cipher_suite: 3 } }],
    [
      { bmc: 'HTTPS://localhost:8443/redfish/v1/Systems/2/', CA: '/etc/ca.pem' },
      {
        driver: 'redfish',
        bmc: { host: 'localhost', port: 8443, system: '/redfish/v1/Systems/2', ca: '/etc/ca.pem' },
      },
    ],
    [{ 'redfish system': '1' }, { bmc: { system: '/redfish/v1/Systems/1' } }],
    [{ password: ' a,""b"";c ' }, { bmc: { password: ' a,"b";c ' } }],
    [{ traits: 'custom_fast, HW_CPU_X86_AVX2' }, { traits: ['CUSTOM_FAST', 'HW_CPU_X86_AVX2'] }],
    [{ 'root device': 'sda' }, { properties: { root_device: { name: '/dev/sda' } } }],
    [{ 'root device': 'size=480; Model=X 1' }, { properties: { root_device: { size: 480, model: 'X 1' } } }],
    [{ 'RAM (GB)': '256', disk: '1,92 TB' }, { properties: { memory_mb: 262_144, local_gb: 1920 } }],
    [{ memory_mb: '262,144', cores: '6.4E+01' }, { properties: { memory_mb: 262_144, cpus: 64 } }],
    [{ memory: '1 TiB', local_gb: '1 920' }, { properties: { memory_mb: 1_048_576, local_gb: 1920 } }],
    [{ cpu: 'Xeon 6338', type: 'R750' }, { properties: { cpu: 'Xeon 6338', type: 'R750' } }],
    [
      { ip: '127.0.0.2', 'bmc ip': '127.0.0.3', pwd: '', 'property:owner': 'Ada', 'GPU passthrough': 'yes' },
      { bmc: { host: '127.0.0.3' }, properties: { ip: '127.0.0.2', owner: 'Ada', gpu_passthrough: 'yes' } },
    ],
  ])('takes %j', (cells, node) => {
    expect(nodesIn(oneRow(cells))).toMatchObject([node]);
  });

  test.each([
    [{ pasword: SECRET }, 'line 1: "pasword" looks like a password'],
    [{ 'BMC Passwrod': SECRET }, 'line 1: "BMC Passwrod" looks like a password'],
    [{ 'property:root pw': SECRET }, 'line 1: "property:root pw" looks like a password'],
    [{ user: 'admin', Kennwort: SECRET }, 'line 2: There is a BMC but no "password"'],
    [{ bmc: '127.0.0.2', Benutzer: 'admin', Kennwort: SECRET }, 'line 2: There is a BMC but no "password"'],
    [{ password: 'n/a' }, 'may or may not stand for no password'],
    [{ automated_clean: 'false' }, 'is a setting that an import does not make'],
    [{ ipmi_priv_level: 'OPERATOR' }, 'is a setting that an import does not make'],
    [{ 'IP Address': '127.0.0.2', 'BMC IPv4': '127.0.0.3' }, `or "BMC IPv4" may be the BMC's address`],
    [{ password: SECRET, notes: SECRET }, 'line 2: "notes" holds the password'],
    [{ password: SECRET, pwd: SECRET }, 'line 1: "pwd" means the same as "password"'],
    [{ password: '52:54:00:ab:cd:01' }, 'a cell before it is probably missing'],
    [{ 'resource clas': 'gpu' }, 'is close to "resource class"'],
    [{ bmc: `https://admin:${SECRET}@localhost` }, 'holds a login'],
    [{ bmc: '127.0.0.256' }, 'is not a host name, an IP address'],
    [{ bmc: 'http://localhost' }, 'must start with https://'],
    [{ bmc: 'https://localhost', driver: 'ipmi' }, 'implies another driver'],
    [{ bmc: 'localhost:1', 'bmc port': '2' }, 'implies another port'],
    [{ driver: SECRET }, '"driver" is not one of ipmi, redfish, fake-hardware'],
    [{ mac: SECRET }, '"mac" is not a MAC address'],
    [{ mac: '52:54:00:ab:cd' }, `"mac" has '52:54:00:ab:cd', which is not a MAC address`],
    [{ mac: '5.254E+11' }, 'a spreadsheet may have made'],
    [{ macs: '525400abcd01,525400abcd02', switch: 'a', 'switch port': '1' }, '2 MACs and 1 switch port'],
    [{ mac: '525400abcd01', switch: 'a' }, 'must be given together'],
    [{ switch: 'a', 'switch port': '1' }, 'needs the MAC of its NIC'],
    [{ port: '1', mac: '', switch: '' }, 'may be the port of the BMC or of the switch'],
    [{ memory: '256' }, '"memory" has no unit'],
    [{ disk: '1.920 TB' }, 'may be for thousands or for decimals'],
    [{ cpus: '2.5' }, 'is not a whole number'],
    [{ class: 'gpu.' }, 'may have only the letters'],
  ])('refuses %j', (cells, words) => {
    const problems = problemsIn(oneRow(cells));
    expect(problems).toEqual([expect.stringContaining(words)]);
    expect(problems.join()).not.toContain(SECRET);
  });

  test('has every problem told, by the line on which its row starts', () => {
    const lines = [
      'Rack A',
      '',
      'name,username,password,cpus,notes',
      'n1,admin,a,many,"two',
      'lines"',
      `n2,admin,"${SECRET},1,`,
      `n3,admin,${SECRET},${SECRET},1,x`,
      `n4,admin,${SECRET} ,1,`,
      ',admin,a,0,',
      `n6,${SECRET}`,
    ];
    expect(problemsIn(lines.join('\r\n'))).toEqual([
      'f, lines 4, 9: "cpus" is not a whole number from 1 up.',
      'f, line 6: A quote is not closed, or text follows it. Inside quotes, write " as "".',
      'f, line 7: It has more cells than the header. Put quotes around a value that holds the separator.',
      'f, line 8: The password has spaces around it. Remove them, or put it in quotes if they are part of it.',
      'f, line 9: The node has no name.',
      'f, line 10: The row ends before its password, so a cell may be missing.',
    ]);
  });

  test('has no property for a placeholder', () => {
    expect(nodesIn(oneRow({ gpu: '-', row: 'n/a', rack: 'A' }))[0].properties).toEqual({ rack: 'A' });
  });

  test('loses no row between two stray quotes, or above its header', () => {
    const strayQuotes = PLAIN.replace('Café', '"Café').replace('H100', 'H100"');
    expect(problemsIn(strayQuotes)).toEqual([expect.stringContaining('line 2: A quoted cell runs on')]);
    expect(problemsIn([ROWS[0], HEADER, ROWS[1]].join('\n'))).toEqual([
      expect.stringContaining('line 1: It is above the header on line 2'),
    ]);
  });

  test('has no row that may be a comment taken for a node', () => {
    expect(problemsIn('rack,name\n#r1,n1\n# r1,n2')).toEqual([
      expect.stringContaining('line 2: It starts with #'),
    ]);
  });

  test.each([
    ['', 'it is empty'],
    [HEADER, 'lists no nodes'],
    [ROWS.join('\n'), 'no line is a header with a column "name"'],
    [Buffer.from(PLAIN, 'latin1'), 'line 2 is not UTF-8 text'],
    ['PK\x03\x04', 'it is a workbook'],
  ])('cannot be read: %#', (content, words) => {
    expect(() => read(content)).toThrow(words);
  });
});

describe('YAML', () => {
  const LIST = `
- {name: n1, bmc_address: 127.0.0.11, user: admin, password: ${SECRET}, mac: 525400abcd01, class: gpu, GPU model: Café}
- name: n2
  driver_info: {ipmi_address: 127.0.0.12, ipmi_username: admin, ipmi_password: 007}
  resource_class: gpu
  ports:
    - address: 52:54:00:ab:cd:02
  properties: {gpu_model: H100}
`;
  const WITH_DEFAULTS = `
defaults: {user: admin, password: 007, class: gpu, gpu_model: H100}
nodes:
  n1:
    bmc: {address: 127.0.0.11, password: ${SECRET}}
    macs: [52:54:00:ab:cd:01]
    gpu_model: Café
  n2: {bmc: 127.0.0.12, mac: 52-54-00-AB-CD-02, owner: null}
`;

  test.each([
    ['a list', LIST, 'rack.yml'],
    ['a list from Windows', `\uFEFF${LIST.replaceAll('\n', '\r\n')}`, 'RACK.YAML'],
    ['a list in a file of any name', LIST.replace('- {name: n1', '---\n- {name: n1'), 'rack.txt'],
    ['a mapping with defaults', WITH_DEFAULTS, 'rack.yaml'],
  ])('is read as %s', (_, content, name) => {
    expect(nodesIn(content, name)).toEqual(NODES);
  });

  test('may merge one mapping into hundreds of nodes', () => {
    const items = Array.from({ length: 200 }, (_, index) => `- {<<: *usual, name: n${index}}`);
    const nodes = nodesIn(['usual: &usual {name: x, cpus: 8}', 'nodes:', ...items].join('\n'), 'rack.yaml');
    expect(nodes[199]).toMatchObject({ name: 'n199', properties: { cpus: 8 } });
  });

  test('has no unknown key of driver_info made a property', () => {
    expect(problemsIn('- {name: n1, driver_info: {agent_verify_ca: false}}', 'rack.yaml')).toEqual([
      expect.stringContaining('is a setting that an import does not make'),
    ]);
  });

  test('has each problem told once, by the line of its key', () => {
    const text =
      'defaults:\n  memory: 8\nnodes:\n- name: n1\n  pasword: x\n- name: n2\n\n  cpus: x\n- n3\nnodse: [1]';
    expect(problemsIn(text, 'rack.yaml')).toEqual([
      expect.stringContaining('line 2: "memory" has no unit'),
      expect.stringContaining('line 5: "pasword" looks like a password'),
      expect.stringContaining('line 8: "cpus" is not a whole number'),
      expect.stringContaining('line 9: A node needs keys and values'),
      expect.stringContaining('line 10: Only one "nodes"'),
    ]);
  });

  test.each([
    ...['*', '!', '&', '@', '"'].map((mark) => `- name: n1\n  password: ${mark}${SECRET}`),
    `- name: n1\n  password: {${SECRET}: x}`,
    `- name: n1\n  password: [${SECRET}]`,
    `- name: n1\n- {name: n2, password: a,${SECRET}}`,
  ])('stops at a password that it would not keep, and does not show it: %j', (text) => {
    expect(() => read(text, 'rack.yaml')).toThrow(/line 2/);
    expect(() => read(text, 'rack.yaml')).not.toThrow(SECRET);
  });
});
