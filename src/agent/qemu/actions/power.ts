import { isDeepStrictEqual } from 'node:util';
import type { GuestSpec } from '../../../protocol/index.ts';
import type { Guest } from '../guest.ts';
import { requireNoDevices } from '../host/vfio.ts';
import { isInMemory } from '../machine/machine.ts';
import { announce, reclaim, stopCopying } from '../machine/migration.ts';
import { assignSlots } from '../machine/slots.ts';
import { launch } from './launch.ts';

type Wire = () => Promise<void>;

async function boot(guest: Guest, spec: GuestSpec, wire: Wire): Promise<void> {
  const last = await guest.definition(spec);
  const definition = { ...last, nicSlots: assignSlots(spec, last.nicSlots), processor: guest.host.processor };
  if (!isDeepStrictEqual(definition, last)) await guest.define(definition);
  await guest.memory.discard();
  await launch(guest, spec, definition, { incoming: false, wire });
  await guest.machine.whileStarting((monitor) => monitor.execute('cont'));
}

async function loadMemory(guest: Guest, spec: GuestSpec, wire: Wire, signal: AbortSignal): Promise<void> {
  await launch(guest, spec, await guest.definition(spec), { incoming: true, wire });
  await guest.machine.whileStarting((monitor) => guest.memory.load(monitor, signal));
}

/** Boots a guest, or brings a suspended one back. */
export async function start(guest: Guest, spec: GuestSpec, wire: Wire, signal: AbortSignal): Promise<void> {
  const state = await guest.state();
  if (!isInMemory(state)) {
    await guest.powerOff(spec);
    try {
      await (state === 'suspended' ? loadMemory(guest, spec, wire, signal) : boot(guest, spec, wire));
    } catch (error) {
      await guest.powerOff(spec);
      throw error;
    }
  }
  if (!(await guest.memory.isLoaded())) return;
  await unpause(guest);
  await guest.memory.discard();
}

export async function stop(
  guest: Guest,
  spec: GuestSpec,
  graceMs: number,
  signal: AbortSignal,
): Promise<void> {
  await guest.machine.shutDown(graceMs, signal);
  await guest.powerOff(spec);
  await guest.memory.discard();
}

export async function pause(guest: Guest): Promise<void> {
  await (await guest.machine.monitor()).execute('stop');
}

/** The guest may have moved while it was paused, so it is always announced. */
export async function unpause(guest: Guest): Promise<void> {
  const monitor = await guest.machine.monitor();
  await stopCopying(monitor);
  await monitor.execute('cont');
  await announce(monitor);
}

/** Makes this host's copy the one that counts. */
export async function proceed(guest: Guest, paused: boolean): Promise<void> {
  if (!paused) return unpause(guest);
  const monitor = await guest.machine.monitor();
  await reclaim(monitor);
  await monitor.execute('stop');
  await announce(monitor);
}

export async function suspend(guest: Guest, spec: GuestSpec, signal: AbortSignal): Promise<void> {
  requireNoDevices(spec, 'suspended');
  if (!(await guest.memory.isSaved())) {
    const monitor = await guest.machine.monitor();
    try {
      await reclaim(monitor);
      await monitor.execute('stop');
      await guest.memory.save(monitor, signal);
    } catch (error) {
      await guest.memory.discard();
      await unpause(guest);
      throw error;
    }
  }
  await guest.powerOff(spec);
}
