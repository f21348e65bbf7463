import type { Reader } from '../../platform/index.ts';
import { STATUS_OF_STATE, statusOf, TASK_STATUSES, type TaskState, type VmState } from './states.ts';

interface Tally {
  readonly vm_state: VmState;
  readonly task_state: TaskState | null;
  readonly count: number;
}

/** By every status that a server which is not deleted can have. It reads only the index `servers_by_state`. */
export async function countServers(reader: Reader): Promise<Map<string, number>> {
  const statuses = [...Object.values(STATUS_OF_STATE), ...TASK_STATUSES.map(({ status }) => status)];
  const counts = new Map(statuses.map((status) => [status, 0]));
  counts.delete(STATUS_OF_STATE.deleted);

  const statement = `select vm_state, task_state, count(*) as "count" from servers
    where deleted_at is null group by task_state, vm_state`;
  for (const tally of await reader.run<Tally>(statement, [])) {
    const status = statusOf(tally.vm_state, tally.task_state);
    counts.set(status, (counts.get(status) ?? 0) + tally.count);
  }
  return counts;
}
