import type { GuestSpec } from '../../../protocol/index.ts';
import type { Pipe } from '../../driver.ts';
import { launch } from '../actions/launch.ts';
import { type Definition, FIRST_DISKS } from '../definition.ts';
import { GIB, type GuestDisks, MIB, makePrivate, makeQcow2 } from '../disks/guest-disks.ts';
import { inspectImage } from '../disks/inspect-image.ts';
import type { Guest } from '../guest.ts';
import { featuresToHide } from '../host/processor.ts';
import { checkHardware } from '../machine/command-line.ts';
import { type Drive, writableDrivesOf } from '../machine/drives.ts';
import { migrateIn, untilMigration } from '../machine/migration.ts';
import { assignSlots } from '../machine/slots.ts';
import { connectTo, listenForQemu, socketPair } from '../machine/sockets.ts';
import type { QmpClient } from '../qmp.ts';
import { type Body, diskChannel, MEMORY_CHANNEL } from './messages.ts';
import { nonsense, Peer } from './peer.ts';
import { receiveFile } from './sparse-files.ts';

const MAX_CONFIG_BYTES = 64 * MIB;

export interface Arrival {
  readonly guest: Guest;
  readonly spec: GuestSpec;
  readonly live: boolean;
}

type Offer = Body<'offer'>;

/** Throws if the guest that is on offer cannot be this one, on this host. */
function definitionFor({ guest, spec, live }: Arrival, offer: Offer): Definition {
  const { machineType, base, processor } = offer;
  if (offer.live !== live) throw nonsense();
  if (!guest.host.qemu.machineTypes.includes(machineType)) {
    throw new Error(`This host's QEMU is too old for the guest's machine type, ${machineType}.`);
  }
  if (spec.rootDiskGb > 0 && offer.rootBytes > spec.rootDiskGb * GIB) {
    throw new Error(
      `The guest's root disk has ${offer.rootBytes} bytes, which is over ${spec.rootDiskGb} GiB.`,
    );
  }
  if (live) featuresToHide(guest.host.processor, processor);
  const nicSlots = assignSlots(spec, offer.nicSlots);
  return { machineType, disks: { dir: FIRST_DISKS, base }, nicSlots, processor };
}

async function receiveUnchanging(
  peer: Peer,
  guest: Guest,
  disks: GuestDisks,
  { base }: Offer,
): Promise<void> {
  const { images } = guest.host;
  const needsBase = !(await images.linkIfCached(base, disks.file('base')));
  await peer.tell('accept', { needsBase });
  if (needsBase) {
    await receiveFile(peer, disks.file('base'), base.sizeBytes);
    await images.adopt(base, disks.file('base'), peer.signal);
  }
  await receiveFile(peer, disks.file('config'), MAX_CONFIG_BYTES);
}

async function receiveAtRest(
  peer: Peer,
  { guest, spec }: Arrival,
  disks: GuestDisks,
  offer: Offer,
): Promise<void> {
  // A qcow2 file also holds its tables, and clusters that it has not reused yet.
  await receiveFile(peer, disks.file('root'), 2 * offer.rootBytes + GIB);
  if (offer.hasEphemeral) await receiveFile(peer, disks.file('ephemeral'), spec.ephemeralDiskGb * GIB);
  const rootBytes = await inspectImage(disks.file('root'), 'overlay', guest.account, peer.signal).catch(
    (cause) => {
      throw new Error(`The guest's root disk cannot be used: ${cause.message}`, { cause });
    },
  );
  if (rootBytes !== offer.rootBytes) throw nonsense();
  await disks.fit(spec, peer.signal);
  await peer.tell('ready', {});
  await peer.expect('sent');
}

async function makeEmptyDisks(spec: GuestSpec, disks: GuestDisks, { rootBytes, base }: Offer): Promise<void> {
  await makeQcow2(disks.file('root'), rootBytes, base);
  if (spec.ephemeralDiskGb > 0) await makePrivate(disks.file('ephemeral'), spec.ephemeralDiskGb * GIB);
  if (spec.swapMb > 0) await makePrivate(disks.file('swap'), spec.swapMb * MIB);
}

async function exportDisks(guest: Guest, monitor: QmpClient, drives: readonly Drive[]): Promise<void> {
  await monitor.handOver(await listenForQemu(guest.dir, 'disks.sock'), 'getfd', { fdname: 'disks' });
  await monitor.execute('nbd-server-start', { addr: { type: 'fd', data: { str: 'disks' } } });
  for (const { node } of drives) {
    await monitor.execute('block-export-add', { type: 'nbd', id: node, 'node-name': node, writable: true });
  }
}

/** Only the guest's own confined QEMU reads what the other host's QEMU sends. */
async function takeIn(peer: Peer, guest: Guest, monitor: QmpClient, drives: readonly Drive[]): Promise<void> {
  await exportDisks(guest, monitor, drives);
  await peer.tell('ready', {});
  const sent = peer.expect('sent');
  for (const { node } of drives) {
    const socket = await connectTo(guest.dir, 'disks.sock');
    if (!socket) throw new Error('QEMU does not offer its disks.');
    await peer.relay(diskChannel(node), socket);
  }
  const [ours, theirs] = await socketPair(guest.dir);
  await Promise.all([migrateIn(monitor, theirs), peer.relay(MEMORY_CHANNEL, ours)]);
  await untilMigration(monitor, 'completed', peer.signal);
  await sent;
  await monitor.execute('nbd-server-stop');
  if ((await guest.machine.power()) !== 'paused') throw new Error('The guest shut down while it was moving.');
}

async function receiveFrom(peer: Peer, arrival: Arrival): Promise<void> {
  const { guest, spec, live } = arrival;
  checkHardware(spec);
  const { body: offer, data: consoleLog } = await peer.expect('offer');
  const definition = definitionFor(arrival, offer);
  const disks = guest.disks(definition.disks);
  await guest.machine.console.append(consoleLog);
  await receiveUnchanging(peer, guest, disks, offer);
  if (live) {
    await makeEmptyDisks(spec, disks, offer);
    await launch(guest, spec, definition, {
      incoming: true,
      wire: () => guest.untilWired(spec.nics, peer.signal),
    });
    await guest.machine.whileStarting((monitor) =>
      takeIn(peer, guest, monitor, writableDrivesOf(spec, definition)),
    );
    await disks.sync(spec);
  } else {
    await receiveAtRest(peer, arrival, disks, offer);
  }
  await guest.define(definition);
  await peer.tell('stored', {});
}

export async function receive(arrival: Arrival, pipe: Pipe, signal: AbortSignal): Promise<void> {
  const { guest, spec } = arrival;
  await guest.startAfresh(spec);
  try {
    await Peer.meet(pipe, signal, (peer) => receiveFrom(peer, arrival));
  } catch (error) {
    await guest.erase(spec);
    throw error;
  }
}
