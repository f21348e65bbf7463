import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { AgentSetupError } from './driver.ts';

/** A process started with these has no supplementary groups. */
export interface Account {
  readonly uid: number;
  readonly gid: number;
}

/** Gives the account for a guest's id, or for the name of some other unprivileged job. */
export type Accounts = (job: string) => Account;

/** Above the ranges that distributions, systemd and container managers hand out. */
const FIRST_PRIVATE_ID = 0x7000_0000;
const PRIVATE_IDS = 2 ** 27;

/** Processes with different uids cannot signal or trace each other. No file is ever owned by these ids. */
function privateAccount(job: string): Account {
  const id = FIRST_PRIVATE_ID + (createHash('sha256').update(job).digest().readUInt32BE() % PRIVATE_IDS);
  return { uid: id, gid: id };
}

function lookUp(user: string): Account {
  const id = (flag: string): number =>
    Number(execFileSync('id', [flag, '--', user], { encoding: 'utf8', stdio: 'pipe' }));
  try {
    return { uid: id('-u'), gid: id('-g') };
  } catch {
    throw new AgentSetupError(`There is no user ${JSON.stringify(user)} to run QEMU as.`);
  }
}

export function chooseAccounts(user: string | undefined): Accounts {
  if (user === undefined) return privateAccount;
  const account = lookUp(user);
  if (account.uid === 0 || account.gid === 0) {
    throw new AgentSetupError(`QEMU may not run as ${JSON.stringify(user)}, whose user or group is root.`);
  }
  return () => account;
}
