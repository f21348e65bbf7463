import { isIP } from 'node:net';
import { messageOf } from '../../../platform/index.ts';
import { MAX_SEGMENT_ID } from '../../../protocol/index.ts';
import type { Entry, TextRule } from '../entry.ts';
import { type Allowed, type DriverFactory, SwitchRefusal } from './driver.ts';
import { readTimeout, runProgram } from './program.ts';

const SSH_FAILED = 255;
const PLACEHOLDER = /\{[^{}]*\}|[{}]/g;
const USUAL_ERRORS = [/^\s*% ?\S/, /^\s*(syntax )?error\b/i];

const DNS_NAME: TextRule = { pattern: '^[A-Za-z0-9][A-Za-z0-9.-]*$', description: 'a host name or address' };
const USER: TextRule = { pattern: '^\\w[\\w.@-]*$', description: 'a user name' };
const COMMAND: TextRule = { pattern: '^[ -~]+$', description: 'one line of printable ASCII' };

const SSH_OPTIONS = [
  'BatchMode=yes',
  'StrictHostKeyChecking=yes',
  'GlobalKnownHostsFile=/dev/null',
  'UpdateHostKeys=no',
  'IdentitiesOnly=yes',
  'IdentityAgent=none',
  'EscapeChar=none',
  'LogLevel=error',
];

/** The lines must use all of the placeholders, and no other. With none to use, they may be left out. */
function readTemplate(entry: Entry, placeholders: readonly string[] = []): string[] {
  if (entry.isMissing && placeholders.length === 0) return [];
  const lines = entry.items().map((item) => {
    const line = item.text(COMMAND);
    const unknown = line.match(PLACEHOLDER)?.find((found) => !placeholders.includes(found));
    if (unknown === undefined) return line;
    throw item.fault(
      `has the unknown placeholder ${unknown}; it may have ${placeholders.join(' and ') || 'none'}`,
    );
  });
  const unused = placeholders.find((placeholder) => !lines.some((line) => line.includes(placeholder)));
  if (unused) throw entry.fault(`must use ${unused}`);
  return lines;
}

function readCommands(entry: Entry) {
  const fields = entry.fields(['open', 'show', 'begin', 'add', 'remove', 'commit', 'close']);
  return {
    open: readTemplate(fields.open),
    show: readTemplate(fields.show, ['{port}']),
    begin: readTemplate(fields.begin),
    add: readTemplate(fields.add, ['{port}', '{vlan}']),
    remove: readTemplate(fields.remove, ['{port}', '{vlan}']),
    commit: readTemplate(fields.commit),
    close: readTemplate(fields.close),
  };
}

function fill(lines: readonly string[], port: string, vlan?: number): string[] {
  return lines.map((line) =>
    line.replace(PLACEHOLDER, (found) => (found === '{port}' ? port : String(vlan))),
  );
}

function readPattern(entry: Entry, flags: string): RegExp {
  const source = entry.text();
  try {
    return new RegExp(source, flags);
  } catch (error) {
    throw entry.fault(`cannot be used: ${messageOf(error)}`);
  }
}

function readListPattern(entry: Entry): RegExp {
  const pattern = readPattern(entry, 'gim');
  // With an empty alternative it always matches, and so shows how many groups it has.
  if (new RegExp(`${pattern.source}|`).exec('')?.length === 2) return pattern;
  throw entry.fault('must have one group, in ( ), around the list of VLANs');
}

/** As the value of one of ssh's options. */
function readPath(entry: Entry): string {
  const file = entry.readableFile();
  if (/["%$\\\p{Cc}]/u.test(file)) throw entry.fault(`names ${file}, but ssh gives " % $ and \\ a meaning`);
  return `"${file}"`;
}

/** Reads `10,20-22`, `10 20 to 22`, `all` or `none`. */
function parseList(text: string): Allowed {
  const list = text.trim().toLowerCase();
  if (list === 'all') return 'all';
  const vlans = new Set<number>();
  if (list === 'none') return vlans;
  for (const part of list.replace(/\s*(-|to)\s*/g, '-').match(/[^\s,]+/g) ?? []) {
    const [, first, last = first] = /^(\d{1,4})(?:-(\d{1,4}))?$/.exec(part) ?? [];
    if (first === undefined) throw new SwitchRefusal(`vlan-pattern found '${part}', which is not a VLAN`);
    for (let vlan = Number(first); vlan <= Number(last); vlan++) vlans.add(vlan);
  }
  return vlans.size >= MAX_SEGMENT_ID.vlan ? 'all' : vlans;
}

/** Types the operator's commands at a switch's command line. */
export const ssh: DriverFactory = (settings) => {
  const fields = settings.fields([
    ...(['driver', 'address', 'ssh-port', 'user', 'key-file', 'known-hosts-file'] as const),
    ...(['terminal', 'timeout-seconds', 'commands', 'vlan-pattern', 'error-patterns'] as const),
  ]);
  const address = fields.address.text(isIP(fields.address.text()) ? undefined : DNS_NAME);
  const sshPort = fields['ssh-port'].wholeNumber(65_535, 22);
  const timeoutSeconds = readTimeout(fields['timeout-seconds']);
  const options = [
    ...SSH_OPTIONS,
    `Port=${sshPort}`,
    `User=${fields.user.text(USER)}`,
    `IdentityFile=${readPath(fields['key-file'])}`,
    `UserKnownHostsFile=${readPath(fields['known-hosts-file'])}`,
    `RequestTTY=${fields.terminal.isTrue() ? 'force' : 'no'}`,
    // This ends it if Berth is killed first.
    `ServerAliveInterval=${timeoutSeconds}`,
  ];
  const args = ['-F', 'none', ...options.map((option) => `-o${option}`), '--', address];
  const commands = readCommands(fields.commands);
  const listPattern = readListPattern(fields['vlan-pattern']);
  const errors = fields['error-patterns'];
  const errorPatterns = errors.isMissing
    ? USUAL_ERRORS
    : errors.items().map((item) => readPattern(item, 'i'));

  async function converse(lines: readonly string[], signal: AbortSignal): Promise<string> {
    const input = `${[...commands.open, ...lines, ...commands.close].join('\n')}\n`;
    const { status, stdout, stderr } = await runProgram('ssh', args, { timeoutSeconds, signal, input });
    if (status === SSH_FAILED) throw new Error(stderr.trim().split('\n').at(-1) || 'ssh lost its connection');
    // A switch's command line ends with status 0 whatever it thought of the commands.
    const printed = `${stdout}\n${stderr}`.split(/[\r\n]+/);
    const complaint = printed.find((line) => errorPatterns.some((pattern) => pattern.test(line)));
    if (complaint !== undefined) throw new SwitchRefusal(complaint);
    if (status !== 0) throw new SwitchRefusal(`the session ended with status ${status} ${stderr}`);
    return stdout.replaceAll('\r', '');
  }

  return {
    endpoint: `${address} port ${sshPort}`,
    async read(ports, signal) {
      const questions = ports.flatMap((port) => fill(commands.show, port));
      const lists = [...(await converse(questions, signal)).matchAll(listPattern)];
      if (lists.length !== ports.length) {
        throw new SwitchRefusal(`vlan-pattern matched ${lists.length} times, and not once for each port`);
      }
      return new Map(ports.map((port, index) => [port, parseList(lists[index]?.[1] ?? '')]));
    },
    async change(changes, signal) {
      const lines = changes.flatMap(({ port, add, remove }) => [
        ...add.flatMap((vlan) => fill(commands.add, port, vlan)),
        ...remove.flatMap((vlan) => fill(commands.remove, port, vlan)),
      ]);
      await converse([...commands.begin, ...lines, ...commands.commit], signal);
    },
  };
};
