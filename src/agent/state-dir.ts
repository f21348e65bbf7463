import { randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { AgentSetupError } from './driver.ts';
import { replaceFile } from './files.ts';
import { identify, isAlive, type ProcessIdentity } from './process.ts';
import { reasonOf } from './supervisor.ts';

export interface Credential {
  readonly secret: string;
  /** Set once the control plane has taken the secret. */
  readonly joined?: { readonly hostName: string; readonly tokenDigest: string };
  /** Takes the place of the secret, once a join that has been begun is answered. */
  readonly next?: { readonly secret: string; readonly tokenDigest: string };
}

export function newSecret(): string {
  return randomBytes(32).toString('hex');
}

const LOCK_FILE = 'agent.lock';

function holderOf(dir: string): ProcessIdentity | undefined {
  try {
    return JSON.parse(readFileSync(path.join(dir, LOCK_FILE), 'utf8'));
  } catch {
    // There is none, or a power cut emptied the file.
    return undefined;
  }
}

export function isStateDirInUse(dir: string): boolean {
  const holder = holderOf(dir);
  return Boolean(holder && isAlive(holder));
}

/** Makes the directory if it is missing, and keeps a second agent out of it. */
export function claimStateDir(dir: string): void {
  const file = path.join(dir, LOCK_FILE);
  try {
    mkdirSync(dir, { recursive: true, mode: 0o700 });
    if (isStateDirInUse(dir)) throw new Error('another agent is using it');
    rmSync(file, { force: true });
    writeFileSync(file, JSON.stringify(identify(process.pid)), { flag: 'wx', mode: 0o600 });
  } catch (error) {
    throw new AgentSetupError(`Cannot use the state directory ${dir}: ${reasonOf(error)}`);
  }
}

/** The stored credential, or a new one that nobody knows yet. */
export function loadCredential(dir: string): Credential {
  const file = path.join(dir, 'credential.json');
  if (!existsSync(file)) return { secret: newSecret() };
  try {
    const credential = JSON.parse(readFileSync(file, 'utf8'));
    if (typeof credential.secret === 'string') return credential;
  } catch {
    // The parser's message would quote the secret.
  }
  throw new AgentSetupError(`Cannot read ${file}. Remove it, and join again with a new --join token.`);
}

export function requireWayToJoin(joined: Credential['joined'], joinToken: string | undefined): void {
  if (joined || joinToken !== undefined) return;
  throw new AgentSetupError(
    'This host has not joined yet. Pass --join with a token from `berth join-token`.',
  );
}

export function saveCredential(dir: string, credential: Credential): Promise<void> {
  return replaceFile(path.join(dir, 'credential.json'), JSON.stringify(credential));
}
