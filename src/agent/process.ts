import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { hasCode } from './files.ts';

const POLL_MS = 20;

/** Names one process for good: a pid alone is given out again. */
export interface ProcessIdentity {
  readonly pid: number;
  readonly startTicks: string;
  readonly bootId: string;
}

export function hostBootId(): string {
  return readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim();
}

/** The fields of `/proc/TASK/stat`, by their numbers in proc(5). Undefined if there is no such task. */
export function statusFields(task: string): ((number: number) => string) | undefined {
  let status: string;
  try {
    status = readFileSync(`/proc/${task}/stat`, 'utf8');
  } catch (error) {
    if (hasCode(error, 'ENOENT', 'ESRCH')) return undefined;
    throw error;
  }
  // They count from 1, and the second, the name, may contain anything.
  const fields = status.slice(status.lastIndexOf(')') + 2).split(' ');
  return (number) => fields[number - 3] ?? '';
}

/** Gives undefined for a process that has ended, even if nobody has reaped it. */
export function identify(pid: number): ProcessIdentity | undefined {
  const field = statusFields(String(pid));
  if (!field) return undefined;
  const [state, threads, startTicks] = [field(3), field(20), field(22)];
  if (state === 'Z' && threads === '1') return undefined;
  return { pid, startTicks, bootId: hostBootId() };
}

export function isAlive(identity: ProcessIdentity): boolean {
  const current = identify(identity.pid);
  return current?.startTicks === identity.startTicks && current.bootId === identity.bootId;
}

export function kill(identity: ProcessIdentity): void {
  try {
    if (isAlive(identity)) process.kill(identity.pid, 'SIGKILL');
  } catch (error) {
    if (!hasCode(error, 'ESRCH')) throw error;
  }
}

/** An adopted process is not the agent's child, so its end can only be polled for. */
export async function endsWithin(identity: ProcessIdentity, timeoutMs: number): Promise<boolean> {
  const deadline = performance.now() + timeoutMs;
  while (isAlive(identity)) {
    if (performance.now() > deadline) return false;
    await sleep(POLL_MS);
  }
  return true;
}
