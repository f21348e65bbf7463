import { policy } from '../../identity/index.ts';
import { type Caller, conflict } from '../../platform/index.ts';
import type { Diagnostics } from '../../protocol/index.ts';
import type { Compute } from '../context.ts';
import { readServer } from './lookup.ts';
import { requireLiveHost } from './requests.ts';
import { POWER_STATE } from './states.ts';
import type { Server } from './store.ts';

export interface Diagnosis {
  readonly server: Server;
  readonly figures: Diagnostics;
}

export async function diagnose(compute: Compute, caller: Caller, id: string): Promise<Diagnosis> {
  const server = await readServer(compute, caller, policy.server.diagnose, id);
  const hostId = requireLiveHost(compute, server, 'get_diagnostics');
  if (server.power_state !== POWER_STATE.running) {
    throw conflict(
      `Cannot 'get_diagnostics' instance ${id} while it is in power_state ${server.power_state}`,
    );
  }
  const answer = await compute.fleet.agents.query(hostId, { kind: 'diagnostics', guestId: id });
  if ('failure' in answer) throw conflict(`Instance ${id} is not ready: ${answer.failure}`);
  return { server, figures: answer.value };
}
