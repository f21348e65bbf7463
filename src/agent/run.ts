import { createHash } from 'node:crypto';
import path from 'node:path';
import type { Logger } from 'pino';
import { ControlPlaneClient } from './control-plane-client.ts';
import { AgentSetupError, type Driver, type ImageSource } from './driver.ts';
import { imagesFrom } from './image-source.ts';
import type { PipeDialer } from './pipes.ts';
import { recordFiles } from './records.ts';
import { Session } from './session.ts';
import { claimStateDir, loadCredential, saveCredential } from './state-dir.ts';
import { Supervisor } from './supervisor.ts';

export interface AgentOptions {
  /** The control plane's origin. */
  readonly server: string;
  readonly joinToken: string | undefined;
  readonly stateDir: string;
  readonly openDriver: (images: ImageSource) => Promise<Driver>;
  /** How long the guests of a restarted host wait to hear that they are still its own. A minute by default. */
  readonly resumeWaitMs?: number | undefined;
  readonly log: Logger;
  readonly onWelcome: (hostName: string) => void;
}

/** Serves a control plane over the network until the signal aborts. Guests keep running after that. */
export async function runAgent(options: AgentOptions, signal: AbortSignal): Promise<void> {
  const { server, joinToken, stateDir, log, resumeWaitMs = 60_000 } = options;
  claimStateDir(stateDir);
  let { secret, joined } = loadCredential(stateDir);
  if (!joined && joinToken === undefined) {
    throw new AgentSetupError(
      'This host has not joined yet. Pass --join with a token from `berth join-token`.',
    );
  }
  const client = new ControlPlaneClient(server, secret);
  const driver = await options.openDriver(imagesFrom(client));
  const dialPipe: PipeDialer = (id, channel, waiting) => client.dialPipe(id, channel, waiting);
  const supervisor = new Supervisor(driver, recordFiles(path.join(stateDir, 'records')), log, dialPipe);
  let resumeTimer: NodeJS.Timeout | undefined;

  try {
    await supervisor.recover();
    // Guests come back even if the control plane does not.
    if (resumeWaitMs === 0) await supervisor.resumeGuests();
    else resumeTimer = setTimeout(() => void supervisor.resumeGuests(), resumeWaitMs);

    // A service unit may pass the same token at every start, long after it has expired.
    const tokenDigest = createHash('sha256')
      .update(joinToken ?? '')
      .digest('hex');
    if (joinToken !== undefined && tokenDigest !== joined?.tokenDigest) {
      if (!joined) await saveCredential(stateDir, { secret });
      joined = { hostName: await client.join(joinToken, await driver.describeHost()), tokenDigest };
      await saveCredential(stateDir, { secret, joined });
    }

    const onWelcome = (): void => options.onWelcome(joined?.hostName ?? '');
    await new Session({ dial: () => client.dial(), dialPipe, driver, supervisor, log, onWelcome }).run(
      signal,
    );
  } finally {
    clearTimeout(resumeTimer);
    await supervisor.stop();
  }
}
