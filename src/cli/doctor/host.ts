import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { AgentSetupError, prerequisites } from '../../agent/index.ts';
import {
  type Check,
  type Finding,
  failure,
  hasFailed,
  messageOf,
  runCheck,
  skippedCheck,
  warning,
} from '../../platform/index.ts';
import { type AgentSettings, networkSettingsOf, stateDirOf, trustedBy } from '../commands/agent.ts';
import { deviceOptions } from '../device-settings.ts';
import { openLog } from '../process.ts';
import { counted } from '../text.ts';
import { examineFreeSpace, examineStateDir } from './state-dir.ts';

const KVM_REMEDY =
  'Turn on virtualisation in the firmware, load kvm_intel or kvm_amd, and make /dev/kvm root:kvm 0660.';
const JOIN_REMEDY = 'Run berth join-token HOST on the control plane, and give the agent its token.';
const SERVER_REMEDY =
  'Check --server, the route and firewall between the two, and that berth serve is running.';

interface Prerequisite {
  readonly name: string;
  /** Those before it without which it would only fail for their reasons. */
  readonly needs?: readonly string[];
  readonly remedy: string;
  readonly look: () => Finding | Promise<Finding>;
}

/** For a guard, which says nothing unless it throws. */
function passing(guard: () => unknown, detail: string): () => Promise<Finding> {
  return async () => {
    await guard();
    return detail;
  };
}

async function examineAccelerator(settings: AgentSettings): Promise<Finding> {
  const { accelerator: wanted = 'auto' } = settings;
  const account = prerequisites.chooseAccounts(settings['qemu-user'])('probe');
  const scratchDir = await mkdtemp(path.join(tmpdir(), 'berth-doctor-'));
  const probe = async (accelerator: 'kvm' | 'tcg'): Promise<void> => {
    await prerequisites.chooseAccelerator(accelerator, account, scratchDir, openLog('error'));
    await prerequisites.inspectProcessor(accelerator, prerequisites.accountFor(accelerator, account));
  };
  try {
    await probe(wanted === 'tcg' ? 'tcg' : 'kvm');
    return wanted === 'tcg' ? 'A test guest runs, emulated as asked.' : 'A test guest runs under KVM.';
  } catch (error) {
    if (wanted !== 'auto') throw error;
    await probe('tcg');
    return warning(`${messageOf(error)}. Guests would be emulated, which is slow.`, KVM_REMEDY);
  } finally {
    await rm(scratchDir, { recursive: true, force: true });
  }
}

function forGuests(settings: AgentSettings): Prerequisite[] {
  const { 'qemu-user': user } = settings;
  return [
    {
      name: 'system',
      remedy: 'Use another machine as the host.',
      look: passing(prerequisites.requirePlatform, 'This is Linux on x86-64.'),
    },
    {
      name: 'privileges',
      remedy: 'Run this command, and the agent, as root.',
      look: passing(prerequisites.requireRoot, 'This is root.'),
    },
    {
      name: 'programs',
      needs: ['system'],
      remedy: 'Install those packages.',
      look: passing(prerequisites.requirePrograms, 'All that the agent starts are on PATH.'),
    },
    {
      name: 'accounts',
      remedy: 'Give --qemu-user an account that exists and is not root.',
      look: passing(
        () => prerequisites.chooseAccounts(user),
        `QEMU runs as ${user ?? 'a uid for each guest'}.`,
      ),
    },
    {
      name: 'QEMU',
      needs: ['programs'],
      remedy: 'Install the package qemu-system-x86 again.',
      look: async () => `Its machine type is ${(await prerequisites.inspectQemu()).machineType}.`,
    },
    {
      name: 'accelerator',
      needs: ['privileges', 'accounts', 'QEMU'],
      remedy: `${KVM_REMEDY} In a container with few uids, pass --qemu-user.`,
      look: () => examineAccelerator(settings),
    },
    {
      name: 'PCI devices',
      remedy: 'Mend the device or its binding, or leave it out of --device and --one-time-device.',
      look: () => `The host offers ${counted(deviceOptions(settings).devices.length, 'device')}.`,
    },
  ];
}

function forNetworks(settings: AgentSettings): Prerequisite[] {
  const network = networkSettingsOf(settings);
  const { bridges, ovsBridges, tunnelAddress } = network;
  const listed = (mappings: ReadonlyMap<string, string>): string =>
    [...mappings.values()].join(', ') || 'none';
  const always: Prerequisite[] = [
    {
      name: 'bridges',
      needs: ['programs'],
      remedy: "Make a bridge for each physical network in the host's own configuration, or change --bridge.",
      async look() {
        prerequisites.requireOneToOne(network);
        await prerequisites.requireLinuxBridges(network);
        return `Linux bridges to physical networks: ${listed(bridges)}.`;
      },
    },
    {
      name: 'taps',
      needs: ['privileges', 'programs'],
      remedy:
        'Load the modules tun, sch_ingress and cls_bpf. A container needs /dev/net/tun and CAP_NET_ADMIN.',
      async look() {
        const { hasVlans } = await prerequisites.requireTaps();
        if (hasVlans || bridges.size === 0) return 'One can be made and filtered.';
        const detail =
          'Taps work, but the kernel makes no VLAN interface, so --bridge carries only flat networks.';
        return warning(detail, 'Load the module 8021q, or use --ovs-bridge.');
      },
    },
    {
      name: 'nftables',
      needs: ['privileges', 'programs'],
      remedy: 'Use a kernel with br_netfilter, nftables and conntrack zones, and load them at boot.',
      look: passing(prerequisites.requireFirewall, "The kernel would take Berth's rules."),
    },
  ];
  const ovs: Prerequisite = {
    name: 'Open vSwitch',
    needs: ['privileges'],
    remedy: 'Install and start Open vSwitch and make the bridge, or change --ovs-bridge.',
    look: passing(() => prerequisites.ovsFabric(network), `It has ${listed(ovsBridges)}.`),
  };
  const tunnel: Prerequisite = {
    name: 'tunnel address',
    needs: ['programs'],
    remedy: 'Give --tunnel-address one that `ip address` shows.',
    look: async () => `${await prerequisites.requireOwnAddress(String(tunnelAddress))} is this host's.`,
  };
  const ipxe: Prerequisite = {
    name: 'iPXE',
    remedy: 'Install the package ipxe, or change --ipxe-dir. Only bare-metal nodes need it.',
    look() {
      const { fault } = prerequisites.inspectNetboot(network);
      return fault === undefined ? 'This gateway can boot nodes.' : warning(fault, ipxe.remedy);
    },
  };
  return [
    ...always,
    ...(ovsBridges.size > 0 ? [ovs] : []),
    ...(tunnelAddress === undefined ? [] : [tunnel]),
    ...(network.gateway ? [ipxe] : []),
  ];
}

function examineCredential(settings: AgentSettings): Finding {
  const { joined } = prerequisites.loadCredential(stateDirOf(settings));
  prerequisites.requireWayToJoin(joined, settings.join);
  return joined
    ? `The host has joined as ${joined.hostName}.`
    : 'The agent will join with the token, which is not tried here.';
}

/** The connection says no hello, so it does not take the place of a running agent's. */
async function examineControlPlane(settings: AgentSettings, server: string): Promise<Finding> {
  const { secret, joined } = prerequisites.loadCredential(stateDirOf(settings));
  try {
    (await new prerequisites.ControlPlaneClient(server, secret, trustedBy(settings)).dial()).close();
    return `${server} takes this host's credential.`;
  } catch (error) {
    if (!(error instanceof AgentSetupError))
      throw new Error(`Cannot connect to ${server}: ${messageOf(error)}`);
    if (joined && settings.join === undefined) return failure(error.message, JOIN_REMEDY);
    return `${server} answers, and does not know this host yet.`;
  }
}

function forState(dir: string): Prerequisite[] {
  const remedy = 'Give --state-dir a directory that the agent can write.';
  return [
    { name: 'state directory', remedy, look: () => examineStateDir(dir) },
    { name: 'free space', needs: ['state directory'], remedy, look: () => examineFreeSpace(dir) },
  ];
}

function forControlPlane(settings: AgentSettings, server: string): Prerequisite[] {
  return [
    {
      name: 'credential',
      needs: ['state directory'],
      remedy: JOIN_REMEDY,
      look: () => examineCredential(settings),
    },
    {
      name: 'control plane',
      needs: ['state directory'],
      remedy: SERVER_REMEDY,
      look: () => examineControlPlane(settings, server),
    },
  ];
}

/** All that `berth agent` needs with these settings. Where the agent stops at the first lack, this goes on. */
export async function* hostChecks(settings: AgentSettings): AsyncGenerator<Check> {
  const unmet = new Set<string>();
  const { server } = settings;
  const all = [
    ...forGuests(settings),
    ...forNetworks(settings),
    ...forState(stateDirOf(settings)),
    ...(server === undefined ? [] : forControlPlane(settings, server)),
  ];
  for (const { name, needs = [], remedy, look } of all) {
    const lacking = needs.filter((need) => unmet.has(need));
    const check =
      lacking.length > 0
        ? skippedCheck(name, `It needs ${lacking.join(' and ')}.`)
        : await runCheck(name, remedy, look);
    if (lacking.length > 0 || hasFailed(check)) unmet.add(name);
    yield check;
  }
  if (server === undefined) yield skippedCheck('control plane', 'It needs --server.');
}
