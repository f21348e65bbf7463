import { randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { AgentSetupError } from './driver.ts';
import { writeDurably } from './records.ts';
import { reasonOf } from './supervisor.ts';

export interface Credential {
  readonly secret: string;
  /** Set once the control plane has taken the secret. */
  readonly joined?: { readonly hostName: string; readonly tokenDigest: string };
}

/** Names one run of one process: a pid alone may since have gone to another. */
function identityOf(pid: number): string | undefined {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
    const [state, ...fields] = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    const bootId = readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim();
    return state === 'Z' ? undefined : `${pid} ${fields[18]} ${bootId}`;
  } catch {
    return undefined;
  }
}

/** Makes the directory if it is missing, and keeps a second agent out of it. */
export function claimStateDir(dir: string): void {
  const file = path.join(dir, 'agent.pid');
  try {
    // Guests' processes must reach their own files below it, but may list nothing.
    mkdirSync(path.dirname(dir), { recursive: true });
    if (!existsSync(dir)) mkdirSync(dir, { mode: 0o711 });
    if (existsSync(file)) {
      const holder = readFileSync(file, 'utf8');
      if (identityOf(Number.parseInt(holder, 10)) === holder) throw new Error('another agent is using it');
      rmSync(file);
    }
    writeFileSync(file, identityOf(process.pid) ?? '', { flag: 'wx', mode: 0o600 });
  } catch (error) {
    throw new AgentSetupError(`Cannot use the state directory ${dir}: ${reasonOf(error)}`);
  }
}

/** The stored credential, or a new one that nobody knows yet. */
export function loadCredential(dir: string): Credential {
  const file = path.join(dir, 'credential.json');
  if (!existsSync(file)) return { secret: randomBytes(32).toString('hex') };
  try {
    const credential = JSON.parse(readFileSync(file, 'utf8'));
    if (typeof credential.secret === 'string') return credential;
  } catch {
    // The parser's message would quote the secret.
  }
  throw new AgentSetupError(`Cannot read ${file}. Remove it, and join again with a new --join token.`);
}

export function saveCredential(dir: string, credential: Credential): Promise<void> {
  return writeDurably(path.join(dir, 'credential.json'), JSON.stringify(credential));
}
