import type { GuestAction, GuestSpec, Nic } from '../protocol/index.ts';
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

async function setNics({ driver, spec, signal, become }: Job, nics: readonly Nic[]): Promise<GuestSpec> {
  await ableTo(driver, 'setNics').setNics(spec, nics, signal);
  await become({ ...spec, nics });
  return { ...spec, nics };
}

/** The host may have carried out a change of NICs that the control plane has since given up. The guest is off. */
async function withNics(job: Job, nics: readonly Nic[] | undefined): Promise<GuestSpec> {
  const portsOf = (list: readonly Nic[]): string => list.map((nic) => nic.portId).join();
  return nics && portsOf(nics) !== portsOf(job.spec.nics) ? setNics(job, nics) : job.spec;
}

async function start(job: Job, nics: readonly Nic[] | undefined): Promise<void> {
  const { driver, spec, signal } = job;
  if (!nics || (await driver.state(spec.id)) !== 'off') return driver.start(spec, signal);
  // A server can leave RESCUE by way of ERROR.
  await driver.unrescue?.(spec);
  await driver.start(await withNics(job, nics), signal);
}

/** If it fails, the guest is put back as it was. */
async function rescue(job: Job, action: Extract<GuestAction, { kind: 'rescue' }>): Promise<void> {
  const { driver, signal } = job;
  let { spec } = job;
  const wasRunning = (await driver.state(spec.id)) === 'running';
  await driver.stop(spec, action.graceMs, signal);
  try {
    spec = await withNics(job, action.nics);
    await ableTo(driver, 'rescue').rescue(spec, action.rescue, signal);
    await driver.start(spec, signal);
  } catch (error) {
    signal.throwIfAborted();
    // The first failure is the one worth telling, and the guest's power is reported either way.
    await driver.unrescue?.(spec).catch(() => undefined);
    if (wasRunning) await driver.start(spec, signal).catch(() => undefined);
    throw error;
  }
}

/** Turns an action into calls of the driver. */
export async function carryOut(job: Job, action: GuestAction): Promise<void> {
  const { driver, dialPipe, spec, signal, become } = job;
  switch (action.kind) {
    case 'create':
      await driver.create(spec, signal);
      return action.stayOff ? undefined : driver.start(spec, signal);
    case 'start':
      return start(job, action.nics);
    case 'stop':
      return driver.stop(spec, action.graceMs, signal);
    case 'reboot':
      await driver.stop(spec, action.graceMs, signal);
      return start(job, action.nics);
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
      return rescue(job, action);
    case 'unrescue':
      await driver.stop(spec, action.graceMs, signal);
      await ableTo(driver, 'unrescue').unrescue(spec);
      return driver.start(spec, signal);
    case 'snapshot':
      return withPipe(dialPipe, action.pipe, signal, (pipe) => {
        return ableTo(driver, 'snapshot').snapshot(spec, pipe, signal);
      });
    case 'set-nics':
      await setNics(job, action.nics);
      return;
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
