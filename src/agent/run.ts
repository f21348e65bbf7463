import { createHash } from 'node:crypto';
import path from 'node:path';
import type { Logger } from 'pino';
import { ControlPlaneClient } from './control-plane-client.ts';
import type { Driver, ImageSource } from './driver.ts';
import { imagesFrom } from './image-source.ts';
import type { PipeDialer } from './pipes.ts';
import { recordFiles } from './records.ts';
import { Session } from './session.ts';
import {
  type Credential,
  claimStateDir,
  loadCredential,
  newSecret,
  requireWayToJoin,
  saveCredential,
} from './state-dir.ts';
import { Supervisor } from './supervisor.ts';

export interface AgentOptions {
  /** The control plane's origin. */
  readonly server: string;
  /** Certificates to trust for `https`, in place of the system's. */
  readonly authorities?: string | undefined;
  readonly joinToken: string | undefined;
  readonly stateDir: string;
  readonly openDriver: (images: ImageSource) => Promise<Driver>;
  /** How long the guests of a restarted host wait to hear that they are still its own. A minute by default. */
  readonly resumeWaitMs?: number | undefined;
  readonly log: Logger;
  readonly onWelcome: (hostName: string) => void;
}

/** Each join has a new secret, as the old one may be in other hands. It is saved first, for the reply may be lost. */
async function joinIfAsked(
  options: AgentOptions,
  credential: Credential,
  driver: Driver,
): Promise<Credential> {
  const { server, authorities, joinToken, stateDir } = options;
  if (joinToken === undefined) return credential;
  const tokenDigest = createHash('sha256').update(joinToken).digest('hex');
  // A service unit may pass the same token at every start, long after it has expired.
  if (tokenDigest === credential.joined?.tokenDigest) return credential;

  const secret = credential.next?.tokenDigest === tokenDigest ? credential.next.secret : newSecret();
  await saveCredential(stateDir, { ...credential, next: { secret, tokenDigest } });
  const client = new ControlPlaneClient(server, secret, authorities);
  const hostName = await client.join(joinToken, await driver.describeHost(), credential.secret);
  const renewed = { secret, joined: { hostName, tokenDigest } };
  await saveCredential(stateDir, renewed);
  return renewed;
}

/** Serves a control plane over the network until the signal aborts. Guests keep running after that. */
export async function runAgent(options: AgentOptions, signal: AbortSignal): Promise<void> {
  const { server, authorities, joinToken, stateDir, log, resumeWaitMs = 60_000 } = options;
  claimStateDir(stateDir);
  let credential = loadCredential(stateDir);
  requireWayToJoin(credential.joined, joinToken);
  let client = new ControlPlaneClient(server, credential.secret, authorities);
  const driver = await options.openDriver((id, waiting) => imagesFrom(client)(id, waiting));
  const dialPipe: PipeDialer = (id, channel, waiting) => client.dialPipe(id, channel, waiting);
  const supervisor = new Supervisor(driver, recordFiles(path.join(stateDir, 'records')), log, dialPipe);
  let resumeTimer: NodeJS.Timeout | undefined;

  try {
    await supervisor.recover();
    // Guests come back even if the control plane does not.
    if (resumeWaitMs === 0) await supervisor.resumeGuests();
    else resumeTimer = setTimeout(() => void supervisor.resumeGuests(), resumeWaitMs);

    credential = await joinIfAsked(options, credential, driver);
    client = new ControlPlaneClient(server, credential.secret, authorities);

    const onWelcome = (): void => options.onWelcome(credential.joined?.hostName ?? '');
    await new Session({ dial: () => client.dial(), dialPipe, driver, supervisor, log, onWelcome }).run(
      signal,
    );
  } finally {
    clearTimeout(resumeTimer);
    await supervisor.stop();
  }
}
