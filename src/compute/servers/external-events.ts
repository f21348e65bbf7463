import { policy } from '../../identity/index.ts';
import { authorize, type Transaction } from '../../platform/index.ts';
import type { Compute } from '../context.ts';
import { type Asker, beginAction, finishAction, noteAction } from './history.ts';
import { POWER_STATE } from './states.ts';
import { findServer, type Server } from './store.ts';

export interface ExternalEvent {
  readonly name: string;
  readonly serverId: string;
  readonly tag: string | undefined;
}

export type EventOutcome = 'accepted' | 'invalid' | 'no-server' | 'no-host';

const POWER_UPDATES = new Map([
  ['POWER_ON', { action: 'start', powerState: POWER_STATE.running, word: 'running' }],
  ['POWER_OFF', { action: 'stop', powerState: POWER_STATE.shutdown, word: 'off' }],
]);

/** Only a host's word changes a status, so this goes into the history alone: as an error, if the host disagrees. */
async function notePowerUpdate(
  compute: Compute,
  tx: Transaction,
  asker: Asker,
  server: Server,
  tag: string,
): Promise<void> {
  const update = POWER_UPDATES.get(tag);
  if (!update) return;
  const isContradicted = server.task_state === null && server.power_state !== update.powerState;
  if (!isContradicted) return noteAction(compute, tx, server, update.action, asker);
  await beginAction(compute, tx, server.id, update.action, asker);
  await finishAction(compute, tx, server, {
    message: `An event said that the server is ${update.word}, but its host has not confirmed that.`,
  });
}

async function takeEvent(
  compute: Compute,
  tx: Transaction,
  asker: Asker,
  { name, serverId, tag }: ExternalEvent,
): Promise<EventOutcome> {
  const server = await findServer(tx, serverId);
  if (!server || server.deleted_at !== null) return 'no-server';
  // No server has a volume or an accelerator request.
  if (name === 'volume-extended' || name === 'accelerator-request-bound') return 'invalid';
  if (name === 'power-update' && tag === undefined) return 'invalid';
  if (server.host_id === null && server.node_id === null) return 'no-host';

  if (name === 'power-update') await notePowerUpdate(compute, tx, asker, server, tag ?? '');
  if (name === 'network-vif-deleted') {
    const ports = (await compute.ports.portsOf(tx, [serverId])).get(serverId) ?? [];
    if (ports.some((port) => port.id === tag)) return 'invalid';
  }
  // Network events ask Nova to refresh its copy of the ports. Berth reads the ports themselves.
  return 'accepted';
}

/** Gives one outcome for each event. */
export function takeEvents(
  compute: Compute,
  asker: Asker,
  events: readonly ExternalEvent[],
): Promise<EventOutcome[]> {
  authorize(asker.caller, policy.server.reportEvent);
  const serverIds = events.map((event) => event.serverId);
  return compute.db.write(async (tx) => {
    await tx.lock('server', serverIds);
    const outcomes: EventOutcome[] = [];
    for (const event of events) outcomes.push(await takeEvent(compute, tx, asker, event));
    return outcomes;
  });
}
