import type { Host } from '../../fleet/index.ts';
import { counted } from '../../portable/index.ts';
import type { Compute } from '../context.ts';

/** A list waits for every host on it, so one that is slow must not hold it up for long. */
const UPTIME_TIMEOUT_MS = 3000;

function durationText(seconds: number): string {
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  const days = Math.floor(hours / 24);
  const time = `${hours % 24}:${String(minutes % 60).padStart(2, '0')}`;
  return days === 0 ? time : `${counted(days, 'day')}, ${time}`;
}

/** As the `uptime` command prints it, which is what clients parse. Null if the host does not answer. */
export async function uptimeOf({ fleet, clock }: Compute, host: Host): Promise<string | null> {
  if (fleet.agents.liveness(host) !== 'up') return null;
  const answer = await fleet.agents.query(host.id, { kind: 'uptime' }, UPTIME_TIMEOUT_MS);
  if ('failure' in answer) return null;
  const time = new Date(clock.now()).toISOString().slice(11, 19);
  const loads = answer.value.loads.map((load) => load.toFixed(2)).join(', ');
  return ` ${time} up ${durationText(answer.value.seconds)},  0 users,  load average: ${loads}`;
}
