import { existsSync, readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { kill } from '../../../src/agent/process.ts';

/** The processes of the DHCP servers and routers that an agent with this state directory has recorded. */
export function serviceProcesses(stateDir) {
  if (!existsSync(stateDir)) return [];
  return readdirSync(stateDir, { recursive: true })
    .filter((file) => path.basename(file) === 'space.json')
    .map((file) => JSON.parse(readFileSync(path.join(stateDir, file), 'utf8')))
    .flatMap(({ holder, servers }) => [holder, ...servers]);
}

/** They outlive the agent, in namespaces that the lab does not know. Call this once the agent has ended. */
export function endServices(stateDir) {
  for (const identity of serviceProcesses(stateDir)) kill(identity);
}
