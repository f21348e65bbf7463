import type { GuestAction, GuestSpec } from '../protocol/index.ts';
import { ableTo } from './abilities.ts';
import type { Driver } from './driver.ts';
import { type PipeDialer, withPipe } from './pipes.ts';

export interface Job {
  readonly driver: Driver;
  readonly dialPipe: PipeDialer;
  /** The guest as it is before the action. */
  readonly spec: GuestSpec;
  readonly signal: AbortSignal;
  /** Saves what the guest has become. */
  readonly become: (spec: GuestSpec) => Promise<void>;
}

/** The guest that an action is about, which a host that does not know it can take only from some. */
export function specFor(action: GuestAction, known: GuestSpec | undefined): GuestSpec {
  if (action.kind === 'create' || action.kind === 'receive') return action.spec;
  const spec = known ?? (action.kind === 'rebuild' ? action.spec : undefined);
  if (!spec) throw new Error('The host has no such guest.');
  return spec;
}

/** Stops the guest, changes it and starts it again. */
async function whileOff(job: Job, graceMs: number, change: () => Promise<void>): Promise<void> {
  const { driver, spec, signal } = job;
  const wasRunning = (await driver.state(spec.id)) === 'running';
  await driver.stop(spec, graceMs, signal);
  try {
    await change();
  } catch (error) {
    // The first failure is the one worth telling, and the guest's power is reported either way.
    if (wasRunning && !signal.aborted) await driver.start(spec, signal).catch(() => undefined);
    throw error;
  }
  await driver.start(spec, signal);
}

/** Turns an action into calls of the driver. */
export async function carryOut(job: Job, action: GuestAction): Promise<void> {
  const { driver, dialPipe, spec, signal, become } = job;
  switch (action.kind) {
    case 'create':
      await driver.create(spec, signal);
      return action.stayOff ? undefined : driver.start(spec, signal);
    case 'start':
      return driver.start(spec, signal);
    case 'stop':
      return driver.stop(spec, action.graceMs, signal);
    case 'reboot':
      await driver.stop(spec, action.graceMs, signal);
      return driver.start(spec, signal);
    case 'pause':
      return ableTo(driver, 'pause').pause(spec);
    case 'unpause':
      return ableTo(driver, 'unpause').unpause(spec);
    case 'suspend':
      return ableTo(driver, 'suspend').suspend(spec, signal);
    case 'crash-dump':
      return ableTo(driver, 'crashDump').crashDump(spec);
    case 'set-password':
      return ableTo(driver, 'setPassword').setPassword(spec, action.password);
    case 'rebuild':
      await driver.stop(spec, 0, signal);
      await ableTo(driver, 'rebuild').rebuild(action.spec, signal);
      return become(action.spec);
    case 'rescue':
      return whileOff(job, action.graceMs, () =>
        ableTo(driver, 'rescue').rescue(spec, action.rescue, signal),
      );
    case 'unrescue':
      return whileOff(job, action.graceMs, () => ableTo(driver, 'unrescue').unrescue(spec));
    case 'snapshot':
      return withPipe(dialPipe, action.pipe, signal, (pipe) => {
        return ableTo(driver, 'snapshot').snapshot(spec, pipe, signal);
      });
    case 'set-nics':
      await ableTo(driver, 'setNics').setNics(spec, action.nics, signal);
      return become({ ...spec, nics: action.nics });
    case 'resize':
      await ableTo(driver, 'resize').resize(action.spec, signal);
      return become(action.spec);
    case 'confirm-resize':
      return ableTo(driver, 'confirmResize').confirmResize(spec);
    case 'revert-resize':
      await driver.stop(spec, 0, signal);
      await ableTo(driver, 'revertResize').revertResize(action.spec);
      return become(action.spec);
    case 'send':
      return withPipe(dialPipe, action.pipe, signal, (pipe) => {
        return ableTo(driver, 'send').send(spec, action.live, pipe, signal);
      });
    case 'receive':
      return withPipe(dialPipe, action.pipe, signal, (pipe) => {
        return ableTo(driver, 'receive').receive(spec, action.live, pipe, signal);
      });
    case 'proceed':
      return ableTo(driver, 'proceed').proceed(spec, action.paused, signal);
    default:
      throw new Error(`This agent cannot ${action.kind} a guest.`);
  }
}
