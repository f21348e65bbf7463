import type { GuestSpec, Nic } from '../../../protocol/index.ts';
import type { Guest } from '../guest.ts';
import { checkHardware, NIC_MODEL, netdevId, nicProperties } from '../machine/command-line.ts';
import { isInMemory } from '../machine/machine.ts';
import { assignSlots } from '../machine/slots.ts';
import type { QmpClient } from '../qmp.ts';

const RELEASE_TIMEOUT_MS = 30_000;
const DEVICES = '/machine/peripheral-anon';
const FUNCTIONS_PER_SLOT = 8;

/** The path of the NIC that QEMU really has in the slot, if any. */
async function nicIn(monitor: QmpClient, slot: number): Promise<string | undefined> {
  for (const { name, type } of await monitor.execute('qom-list', { path: DEVICES })) {
    if (type !== `child<${NIC_MODEL}>`) continue;
    const path = `${DEVICES}/${name}`;
    const address = await monitor.attempt('qom-get', { path, property: 'addr' });
    if (address === slot * FUNCTIONS_PER_SLOT) return path;
  }
  return undefined;
}

/** Removing a PCI device is a request to the guest, which one that is still booting does not hear. */
async function removeDevice(
  guest: Guest,
  monitor: QmpClient,
  slot: number,
  signal: AbortSignal,
): Promise<void> {
  const deadline = performance.now() + RELEASE_TIMEOUT_MS;
  await monitor.until(signal, async () => {
    const id = await nicIn(monitor, slot);
    if (id === undefined) return true;
    if ((await guest.state()) === 'paused') throw new Error('A paused guest cannot release an interface.');
    if (performance.now() > deadline) {
      throw new Error(`The guest did not release the interface within ${RELEASE_TIMEOUT_MS / 1000} s.`);
    }
    await monitor.attempt('device_del', { id });
    return false;
  });
}

async function removeTap(guest: Guest, monitor: QmpClient, portId: string, slot: number): Promise<void> {
  await monitor.attempt('netdev_del', { id: netdevId(slot) });
  await guest.host.network.unplug(guest.id, [portId]);
}

async function add(
  guest: Guest,
  monitor: QmpClient,
  nic: Nic,
  slot: number,
  signal: AbortSignal,
): Promise<void> {
  const id = netdevId(slot);
  await removeTap(guest, monitor, nic.portId, slot);
  try {
    await monitor.handOver(await guest.host.network.plug(guest.id, nic), 'getfd', { fdname: id });
    await monitor.execute('netdev_add', { type: 'tap', id, fd: id });
    await guest.untilWired([nic], signal);
    await monitor.execute('device_add', { driver: NIC_MODEL, ...nicProperties(nic, slot) });
  } catch (error) {
    await removeTap(guest, monitor, nic.portId, slot);
    throw error;
  }
}

/** A slot is in the definition for as long as QEMU may have a NIC in it, so a repeat finds what a crash left. */
export async function setNics(
  guest: Guest,
  spec: GuestSpec,
  nics: readonly Nic[],
  signal: AbortSignal,
): Promise<void> {
  const wanted = { ...spec, nics };
  checkHardware(wanted);
  const definition = await guest.definition(spec);
  const nicSlots = assignSlots(wanted, definition.nicSlots);
  const state = await guest.state();
  if (state === 'suspended') throw new Error('The interfaces of a suspended guest cannot change.');
  if (!isInMemory(state)) return guest.define({ ...definition, nicSlots });

  const monitor = await guest.machine.monitor();
  for (const [portId, slot] of Object.entries(definition.nicSlots)) {
    if (portId in nicSlots) continue;
    await removeDevice(guest, monitor, slot, signal);
    await removeTap(guest, monitor, portId, slot);
  }
  await guest.define({ ...definition, nicSlots });
  for (const nic of nics) {
    const slot = nicSlots[nic.portId] as number;
    if ((await nicIn(monitor, slot)) === undefined) await add(guest, monitor, nic, slot, signal);
  }
}
