import { policy } from '../../identity/index.ts';
import { allows, type Caller, conflict, unsupported } from '../../platform/index.ts';
import {
  AT_REST,
  ON_NODES,
  type ServerRequest,
  STATE_RULES,
  type StateRule,
  suitsState,
  suitsTask,
} from '../../portable/index.ts';
import type { Server } from './store.ts';

export { PLUGGABLE, type ServerRequest } from '../../portable/index.ts';

export function isAtRest(server: Server): boolean {
  return server.task_state === null && AT_REST.some((state) => state === server.vm_state);
}

export function historyNameOf(request: ServerRequest): string {
  const { logged, verb }: StateRule = STATE_RULES[request];
  return logged ?? verb ?? request;
}

export function cannot(request: ServerRequest, server: Pick<Server, 'id'>): string {
  const { verb = request }: StateRule = STATE_RULES[request];
  return `Cannot '${verb}' instance ${server.id}`;
}

/** Throws a 409 unless the server, read under its lock, can take the request from this caller. */
export function checkState(caller: Caller, server: Server, request: ServerRequest): void {
  const { evenIfLocked }: StateRule = STATE_RULES[request];
  if (server.node_id !== null && !ON_NODES.has(request)) {
    throw unsupported(`'${historyNameOf(request)}' on a bare-metal server`);
  }
  if (server.locked_by !== null && !evenIfLocked && !allows(caller, policy.server.overrideLock)) {
    throw conflict(`Instance ${server.id} is locked`);
  }
  if (!suitsState(request, server.vm_state)) {
    throw conflict(`${cannot(request, server)} while it is in vm_state ${server.vm_state}`);
  }
  const task = server.task_state;
  if (!suitsTask(request, task)) {
    throw conflict(`${cannot(request, server)} while it is in task_state ${task ?? 'None'}`);
  }
}
