import { isIP } from 'node:net';
import path from 'node:path';
import { Command } from 'commander';
import {
  AgentSetupError,
  openQemuDriver,
  type QemuOptions,
  runAgent,
  withDevices,
} from '../../agent/index.ts';
import { StartupError } from '../../platform/index.ts';
import { readAuthorities } from '../client/pem.ts';
import { DEVICE_SETTINGS, deviceOptions } from '../device-settings.ts';
import { addExamples } from '../examples.ts';
import { openLog, stopSignal } from '../process.ts';
import {
  addSettings,
  commaList,
  httpUrl,
  LOG_LEVEL,
  nonEmpty,
  oneOf,
  onOrOff,
  readSettings,
  type Settings,
  secondsAsMs,
} from '../settings.ts';

const DEFAULT_STATE_DIR = '/var/lib/berth-agent';
const LONGEST_RESUME_WAIT_SECONDS = 7 * 24 * 60 * 60;

function parseBridges(text: string): Map<string, string> {
  const bridges = new Map<string, string>();
  for (const mapping of commaList(text)) {
    const [, network, bridge] = /^([^=]{1,64})=(\w[\w.-]{0,14})$/.exec(mapping) ?? [];
    if (network === undefined || bridge === undefined) throw new Error(`'${mapping}' is not PHYSNET=BRIDGE`);
    if (bridges.has(network)) throw new Error(`${network} is mapped twice`);
    bridges.set(network, bridge);
  }
  return bridges;
}

function parseAddress(text: string): string {
  if (isIP(text) === 0 || text.includes('%')) throw new Error(`'${text}' is not an IP address`);
  return text;
}

export const AGENT_SETTINGS = {
  server: {
    placeholder: 'URL',
    help: 'the control plane, as http://HOST:PORT or https://HOST:PORT',
    parse: httpUrl,
  },
  'ca-file': {
    placeholder: 'FILE',
    help: "trust these authorities for https, in place of the system's",
    parse: readAuthorities,
  },
  join: {
    placeholder: 'TOKEN',
    help: 'from `berth join-token`; needed the first time only',
    parse: nonEmpty,
  },
  'state-dir': {
    placeholder: 'DIR',
    help: `guests' disks and the credential (default: ${DEFAULT_STATE_DIR})`,
    parse: nonEmpty,
  },
  bridge: {
    placeholder: 'PHYSNET=BRIDGE',
    help: 'a Linux bridge that reaches a physical network; repeatable',
    list: true,
    parse: parseBridges,
  },
  'ovs-bridge': {
    placeholder: 'PHYSNET=BRIDGE',
    help: 'an Open vSwitch bridge that reaches a physical network; repeatable',
    list: true,
    parse: parseBridges,
  },
  'tunnel-address': {
    placeholder: 'IP',
    help: "this host's address for VXLAN to and from other hosts",
    parse: parseAddress,
  },
  gateway: { help: 'run routers, and DHCP for bare-metal nodes, on this host', parse: onOrOff },
  'ipxe-dir': {
    placeholder: 'DIR',
    help: 'where a gateway finds iPXE (default: /usr/lib/ipxe)',
    parse: (text: string): string => path.resolve(nonEmpty(text)),
  },
  accelerator: {
    placeholder: 'KIND',
    help: 'auto, kvm or tcg (default: auto)',
    parse: oneOf(['auto', 'kvm', 'tcg']),
  },
  'qemu-user': { placeholder: 'NAME', help: 'the account that QEMU runs as', parse: nonEmpty },
  'resume-wait': {
    placeholder: 'SECONDS',
    help: 'after the host restarts, how long its guests wait for the control plane (default: 60)',
    parse: secondsAsMs(0, LONGEST_RESUME_WAIT_SECONDS),
  },
  ...DEVICE_SETTINGS,
  'log-level': LOG_LEVEL,
};

export type AgentSettings = Settings<typeof AGENT_SETTINGS>;

export function stateDirOf(settings: AgentSettings): string {
  return path.resolve(settings['state-dir'] ?? DEFAULT_STATE_DIR);
}

export function trustedBy({ server, 'ca-file': authorities }: AgentSettings): string | undefined {
  if (authorities !== undefined && server?.startsWith('http:')) {
    throw new StartupError('--ca-file needs an https:// --server. Over http, nothing is encrypted.');
  }
  return authorities;
}

export function networkSettingsOf(settings: AgentSettings): QemuOptions['network'] {
  return {
    bridges: settings.bridge ?? new Map(),
    ovsBridges: settings['ovs-bridge'] ?? new Map(),
    tunnelAddress: settings['tunnel-address'],
    gateway: settings.gateway ?? false,
    ipxeDir: settings['ipxe-dir'],
  };
}

async function agent(command: Command): Promise<void> {
  const settings = await readSettings(command, AGENT_SETTINGS);
  const { server, accelerator = 'auto' } = settings;
  if (server === undefined) throw new StartupError('Name the control plane with --server URL.');
  const stateDir = stateDirOf(settings);
  const log = openLog(settings['log-level']);
  const network = networkSettingsOf(settings);

  try {
    const devices = { ...deviceOptions(settings), stateDir };
    await runAgent(
      {
        server,
        authorities: trustedBy(settings),
        joinToken: settings.join,
        stateDir,
        log,
        resumeWaitMs: settings['resume-wait'],
        async openDriver(images) {
          const user = settings['qemu-user'];
          return withDevices(
            await openQemuDriver({ stateDir, images, network, accelerator, user, log }),
            devices,
          );
        },
        onWelcome: (hostName) => console.log(`Connected to ${server} as ${hostName}`),
      },
      stopSignal(),
    );
  } catch (error) {
    throw error instanceof AgentSetupError ? new StartupError(error.message) : error;
  }
}

export function agentCommand(): Command {
  const command = new Command('agent').description("run this machine's guests for a control plane");
  addExamples(command, ['berth agent --server http://192.0.2.1:8770 --join TOKEN --bridge physnet1=br0']);
  return addSettings(command, AGENT_SETTINGS).action(() => agent(command));
}
