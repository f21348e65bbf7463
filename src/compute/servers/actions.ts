import { policy } from '../../identity/index.ts';
import type { GroupChange } from '../../network/index.ts';
import { type Caller, conflict, type Transaction } from '../../platform/index.ts';
import type { GuestAction } from '../../protocol/index.ts';
import type { Compute } from '../context.ts';
import { beginDelete } from '../lifecycle/delete.ts';
import { beginPowerChange } from '../lifecycle/power.ts';
import { type Asker, beginAction, finishAction } from './history.ts';
import { checkServer } from './lookup.ts';
import type { TaskState, VmState } from './states.ts';
import { findServer, lockServer, type Server } from './store.ts';

const SHUTDOWN_GRACE_MS = 60_000;

interface PowerRule {
  readonly name: 'start' | 'stop' | 'reboot';
  readonly from: readonly VmState[];
  /** The tasks that it may cut short. */
  readonly interrupts: readonly TaskState[];
  readonly task: TaskState;
  readonly action: GuestAction;
}

/** Which change of power is allowed in which state. */
const POWER_RULES = {
  start: { name: 'start', from: ['stopped'], interrupts: [], task: 'powering-on', action: { kind: 'start' } },
  stop: {
    name: 'stop',
    from: ['active', 'error'],
    interrupts: [],
    task: 'powering-off',
    action: { kind: 'stop', graceMs: SHUTDOWN_GRACE_MS },
  },
  softReboot: {
    name: 'reboot',
    from: ['active'],
    interrupts: [],
    task: 'rebooting',
    action: { kind: 'reboot', graceMs: SHUTDOWN_GRACE_MS },
  },
  hardReboot: {
    name: 'reboot',
    from: ['active', 'stopped', 'error'],
    interrupts: ['rebooting', 'rebooting_hard'],
    task: 'rebooting_hard',
    action: { kind: 'reboot', graceMs: 0 },
  },
} satisfies Record<string, PowerRule>;

export type PowerChange = keyof typeof POWER_RULES;

export function requireLiveHost({ fleet }: Compute, server: Server, verb: string): string {
  const host = fleet.directory.byId(server.host_id ?? '');
  if (!host) throw conflict(`Cannot '${verb}' instance ${server.id} because it is on no host.`);
  if (fleet.agents.liveness(host) === 'down') {
    throw conflict(`Cannot '${verb}' instance ${server.id} while its host is down.`);
  }
  return host.id;
}

async function interruptTask(compute: Compute, tx: Transaction, server: Server, by: string): Promise<void> {
  if (server.task_state === null) return;
  await compute.operations.cancel(tx, server.id);
  await finishAction(compute, tx, server, { message: `A ${by} cut it short.` });
}

export function changePower(compute: Compute, asker: Asker, id: string, change: PowerChange): Promise<void> {
  const rule: PowerRule = POWER_RULES[change];
  return compute.db.write(async (tx) => {
    const server = checkServer(asker.caller, policy.server.write, id, await lockServer(tx, id));
    const cannot = `Cannot '${rule.name}' instance ${id} while it is in`;
    if (!rule.from.includes(server.vm_state)) throw conflict(`${cannot} vm_state ${server.vm_state}`);
    if (server.task_state !== null && !rule.interrupts.includes(server.task_state)) {
      throw conflict(`${cannot} task_state ${server.task_state}`);
    }
    const hostId = requireLiveHost(compute, server, rule.name);

    await interruptTask(compute, tx, server, rule.name);
    await beginAction(compute, tx, id, rule.name, asker);
    await beginPowerChange(compute, tx, server, { hostId, task: rule.task, action: rule.action });
  });
}

/** Allowed in every state, and overtakes whatever else the server is doing. */
export function deleteServer(compute: Compute, asker: Asker, id: string): Promise<void> {
  return compute.db.write(async (tx) => {
    const server = checkServer(asker.caller, policy.server.write, id, await lockServer(tx, id));
    if (server.task_state === 'deleting') return;
    await interruptTask(compute, tx, server, 'delete');
    await beginAction(compute, tx, id, 'delete', asker);
    await beginDelete(compute, tx, server);
  });
}

/** The groups belong to the ports, so this needs neither a task nor a live host. */
export function changeSecurityGroup(
  compute: Compute,
  caller: Caller,
  id: string,
  change: Pick<GroupChange, 'action' | 'group'>,
): Promise<void> {
  return compute.db.write(async (tx) => {
    const server = checkServer(caller, policy.server.write, id, await lockServer(tx, id));
    await compute.ports.changeGroup(tx, { ...change, serverId: id, projectId: server.project_id });
  });
}

/** The last `lines` lines, or all that the host keeps. */
export async function readConsole(
  compute: Compute,
  caller: Caller,
  id: string,
  lines: number | undefined,
): Promise<string> {
  const stored = await compute.db.read((reader) => findServer(reader, id));
  const server = checkServer(caller, policy.server.readConsole, id, stored);
  const hostId = requireLiveHost(compute, server, 'os-getConsoleOutput');
  const log = await compute.fleet.agents.readConsole(hostId, id);
  if (log === undefined) throw conflict(`Instance ${id} is not ready`);

  // The guest wrote this, and the reader's terminal would obey its control characters.
  const printable = log.replace(/[^\P{Cc}\t\n]/gu, '');
  if (lines === undefined) return printable;
  return lines === 0 ? '' : printable.split('\n').slice(-lines).join('\n');
}
