import { isIP } from 'node:net';
import { messageOf, runProgram } from '../../../platform/index.ts';
import { MAX_SEGMENT_ID } from '../../../protocol/index.ts';
import type { Entry, TextRule } from '../entry.ts';
import { type AccessDriver, type DriverFactory, SwitchRefusal } from './driver.ts';
import { readScripts } from './scripts.ts';
import { readTimeout } from './timeout.ts';
import { parseVlanList } from './vlan-list.ts';

const SSH_FAILED = 255;
/** Some switches end every session this way, with no status. */
const HUNG_UP = /closed by remote host/;
const USUAL_ERRORS = [/^\s*% ?\S/, /^\s*(syntax )?error\b/i];

const DNS_NAME: TextRule = { pattern: '^[A-Za-z0-9][A-Za-z0-9.-]*$', description: 'a host name or address' };
const USER: TextRule = { pattern: '^\\w[\\w.@-]*$', description: 'a user name' };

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

function readPattern(entry: Entry, flags: string): RegExp {
  const source = entry.text();
  try {
    return new RegExp(source, flags);
  } catch (error) {
    throw entry.fault(`cannot be used: ${messageOf(error)}`);
  }
}

function readCapturingPattern(entry: Entry, captured: string): RegExp {
  const pattern = readPattern(entry, 'gim');
  // With an empty alternative it always matches, and so shows how many groups it has.
  if (new RegExp(`${pattern.source}|`).exec('')?.length === 2) return pattern;
  throw entry.fault(`must have one group, in ( ), around ${captured}`);
}

/** As the value of one of ssh's options. */
function readPath(entry: Entry): string {
  const file = entry.readableFile();
  if (/["%$\\\p{Cc}]/u.test(file)) throw entry.fault(`names ${file}, but ssh gives " % $ and \\ a meaning`);
  return `"${file}"`;
}

/** Types the operator's commands at a switch's command line. */
export const ssh: DriverFactory = (settings) => {
  const fields = settings.fields([
    ...(['driver', 'address', 'ssh-port', 'user', 'key-file', 'known-hosts-file'] as const),
    ...(['terminal', 'timeout-seconds', 'commands', 'vlan-pattern', 'error-patterns'] as const),
    ...(['access-pattern', 'parking-vlan'] as const),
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
  const scripts = readScripts(fields.commands);
  const listPattern = scripts.setsTrunks
    ? readCapturingPattern(fields['vlan-pattern'], 'the list of VLANs')
    : undefined;
  const errors = fields['error-patterns'];
  const errorPatterns = errors.isMissing
    ? USUAL_ERRORS
    : errors.items().map((item) => readPattern(item, 'i'));

  async function converse(input: string, signal: AbortSignal): Promise<string> {
    const run = { timeoutSeconds, signal, input, keepsInputOpen: scripts.logsOut };
    const { status, stdout, stderr } = await runProgram('ssh', args, run);
    const wasHungUpOn = status === SSH_FAILED && stdout !== '' && HUNG_UP.test(stderr);
    if (status === SSH_FAILED && !wasHungUpOn) {
      throw new Error(stderr.trim().split('\n').at(-1) || 'ssh lost its connection');
    }
    // A switch's command line ends with status 0 whatever it thought of the commands.
    const printed = `${stdout}\n${stderr}`.split(/[\r\n]+/);
    const complaint = printed.find((line) => errorPatterns.some((pattern) => pattern.test(line)));
    if (complaint !== undefined) throw new SwitchRefusal(complaint);
    if (status !== 0 && !wasHungUpOn)
      throw new SwitchRefusal(`the session ended with status ${status} ${stderr}`);
    // A hang-up may have cut a list short, so only whole lines count.
    return stdout.slice(0, wasHungUpOn ? stdout.lastIndexOf('\n') + 1 : undefined).replaceAll('\r', '');
  }

  /** What the pattern's group holds in the answer to `show`, by port. */
  async function show(
    name: string,
    pattern: RegExp,
    ports: readonly string[],
    signal: AbortSignal,
  ): Promise<[port: string, text: string][]> {
    const matches = [...(await converse(scripts.toRead(ports), signal)).matchAll(pattern)];
    if (matches.length !== ports.length) {
      throw new SwitchRefusal(`${name} matched ${matches.length} times, and not once for each port`);
    }
    return ports.map((port, index) => [port, matches[index]?.[1] ?? '']);
  }

  /** A closed port is one on the parking VLAN. */
  function accessDriver(): AccessDriver | undefined {
    const [patternEntry, parkingEntry] = [fields['access-pattern'], fields['parking-vlan']];
    if (!scripts.setsAccess) {
      const needless = [patternEntry, parkingEntry].find((entry) => !entry.isMissing);
      if (needless) throw needless.fault('has no use without the command set-access');
      return undefined;
    }
    const pattern = readCapturingPattern(patternEntry, "the port's VLAN");
    if (parkingEntry.isMissing) throw parkingEntry.fault('is missing');
    const parking = parkingEntry.wholeNumber(MAX_SEGMENT_ID.vlan, 0);
    const vlanOf = (text: string): number | null => {
      if (!/^[1-9]\d{0,3}$/.test(text))
        throw new SwitchRefusal(`access-pattern found '${text}', which is not a VLAN`);
      return Number(text) === parking ? null : Number(text);
    };
    return {
      async read(ports, signal) {
        const shown = await show('access-pattern', pattern, ports, signal);
        return new Map(shown.map(([port, text]) => [port, vlanOf(text)]));
      },
      async change(changes, signal) {
        if (changes.some(({ vlan }) => vlan === parking)) {
          throw new SwitchRefusal(`VLAN ${parking} is the parking-vlan, so no network can use it`);
        }
        const moves = changes.map(({ port, vlan }) => ({ port, vlan: vlan ?? parking }));
        await converse(scripts.toSetAccess(moves), signal);
      },
    };
  }

  return {
    endpoint: `${address} port ${sshPort}`,
    access: accessDriver(),
    isOnlyForNodes: !scripts.setsTrunks,
    async read(ports, signal) {
      if (!listPattern) throw new SwitchRefusal('the switch has no commands for trunks');
      const shown = await show('vlan-pattern', listPattern, ports, signal);
      return new Map(shown.map(([port, text]) => [port, parseVlanList(text)]));
    },
    async change(changes, signal) {
      await converse(scripts.toChange(changes), signal);
    },
  };
};
