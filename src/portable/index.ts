// What the web console shares with the rest of Berth. Nothing here may need Node.js.
export type { ApiCall } from './api-call.ts';
export { ComputeClient } from './drain/compute-client.ts';
export { type DrainOptions, drain, type Straggler } from './drain/drain.ts';
export { PROVISION_STATES, type ProvisionState, VERB_STATES, type Verb } from './node-rules.ts';
export { type Condition, filterOf, wholeMachines } from './reservations.ts';
export {
  AT_REST,
  ON_NODES,
  PLUGGABLE,
  type ServerRequest,
  STATE_RULES,
  type StateRule,
  suitsState,
  suitsTask,
  type TaskState,
  type VmState,
} from './server-rules.ts';
export { counted } from './text.ts';
