import type { GuestSpec } from '../../../protocol/index.ts';
import type { Pipe } from '../../driver.ts';
import type { Definition } from '../definition.ts';
import type { DiskName } from '../disks/guest-disks.ts';
import { virtualSizeOf } from '../disks/qemu-img.ts';
import type { Guest } from '../guest.ts';
import { requireNoDevices } from '../host/vfio.ts';
import { clearCopies, copyOf, untilJobs } from '../machine/block-jobs.ts';
import { type Drive, writableDrivesOf } from '../machine/drives.ts';
import { migrateOut, reclaim, stopCopying, untilMigration } from '../machine/migration.ts';
import { type Descriptor, socketPair } from '../machine/sockets.ts';
import type { QmpClient } from '../qmp.ts';
import { diskChannel, MEMORY_CHANNEL } from './messages.ts';
import { Peer } from './peer.ts';
import type { Progress } from './progress.ts';
import { dataBytesOf, mapFile, sendFile } from './sparse-files.ts';

export interface Departure {
  readonly guest: Guest;
  readonly spec: GuestSpec;
  readonly live: boolean;
  readonly progress: Progress;
}

/** Returns whether the other host needs the base image. */
async function offer(peer: Peer, { guest, spec, live }: Departure, definition: Definition): Promise<boolean> {
  const { machineType, nicSlots, disks, processor = guest.host.processor } = definition;
  const { id, format, sizeBytes, sha512 } = disks.base;
  const rootBytes = await virtualSizeOf(guest.disks(disks).file('root'));
  const hasEphemeral = spec.ephemeralDiskGb > 0;
  const base = { id, format, sizeBytes, sha512 };
  const features = [...processor.features];
  const body = {
    live,
    machineType,
    base,
    rootBytes,
    hasEphemeral,
    nicSlots,
    processor: { ...processor, features },
  };
  await peer.tell('offer', body, Buffer.from(await guest.machine.consoleLog()));
  return (await peer.expect('accept')).body.needsBase;
}

async function sendFiles(peer: Peer, files: readonly string[], progress: Progress): Promise<void> {
  const maps = await Promise.all(files.map((file) => mapFile(file, peer.signal)));
  progress.expectFiles(maps.reduce((sum, map) => sum + dataBytesOf(map), 0));
  for (const map of maps) await sendFile(peer, map, (bytes) => progress.noteFileBytes(bytes));
}

/** A socket for QEMU that leads to the other host's. */
async function socketTo(peer: Peer, guest: Guest, channel: string): Promise<Descriptor> {
  const [ours, theirs] = await socketPair(guest.dir);
  try {
    await peer.relay(channel, ours);
    return theirs;
  } catch (error) {
    await theirs.close();
    throw error;
  }
}

/** The guest's writes wait for the copy, so that it catches up however fast they come. */
async function startMirror(monitor: QmpClient, { node, backing }: Drive, socket: Descriptor): Promise<void> {
  const target = copyOf(node);
  await monitor.handOver(socket, 'getfd', { fdname: target });
  const server = { type: 'fd', str: target };
  await monitor.execute('blockdev-add', {
    driver: 'nbd',
    'node-name': target,
    server,
    export: node,
    discard: 'unmap',
  });
  await monitor.execute('blockdev-mirror', {
    'job-id': target,
    device: node,
    target,
    sync: backing ? 'top' : 'full',
    'copy-mode': 'write-blocking',
    'auto-dismiss': false,
  });
}

async function sendRunning(
  peer: Peer,
  { guest, progress }: Departure,
  drives: readonly Drive[],
): Promise<void> {
  const monitor = await guest.machine.monitor();
  const { signal } = peer;
  for (const drive of drives)
    await startMirror(monitor, drive, await socketTo(peer, guest, diskChannel(drive.node)));
  await untilJobs(monitor, 'ready', signal, (jobs) => progress.noteMirrors(jobs));
  await migrateOut(monitor, await socketTo(peer, guest, MEMORY_CHANNEL), true);
  await untilMigration(monitor, 'pre-switchover', signal, (migration) => progress.noteMemory(migration));

  // The guest has stopped. A mirror that is ready ends, when cancelled gently, with a whole copy.
  await untilJobs(monitor, 'ready', signal, (jobs) => progress.noteMirrors(jobs));
  for (const { node } of drives)
    await monitor.execute('block-job-cancel', { device: copyOf(node), force: false });
  await untilJobs(monitor, 'concluded', signal, (jobs) => progress.noteMirrors(jobs));
  await clearCopies(monitor);
  await monitor.execute('migrate-continue', { state: 'pre-switchover' });
  await untilMigration(monitor, 'completed', signal, (migration) => progress.noteMemory(migration));
}

async function sendTo(peer: Peer, departure: Departure): Promise<void> {
  const { guest, spec, live, progress } = departure;
  const definition = await guest.definition(spec);
  if (definition.rescue) throw new Error('A guest cannot move while it is being rescued.');
  if (live) {
    requireNoDevices(spec, 'moved while it runs');
    await reclaim(await guest.machine.monitor());
  } else {
    await guest.requireOff(spec);
  }

  const names: DiskName[] = (await offer(peer, departure, definition)) ? ['base', 'config'] : ['config'];
  if (!live) names.push('root');
  if (!live && spec.ephemeralDiskGb > 0) names.push('ephemeral');
  const files = names.map((name) => guest.disks(definition.disks).file(name));
  const ready = peer.expect('ready');
  await sendFiles(peer, files, progress);
  await ready;

  const stored = peer.expect('stored');
  if (live) await sendRunning(peer, departure, writableDrivesOf(spec, definition));
  await peer.tell('sent', {});
  await stored;
}

export async function send(departure: Departure, pipe: Pipe, signal: AbortSignal): Promise<void> {
  const { machine, host } = departure.guest;
  try {
    await Peer.meet(pipe, signal, (peer) => sendTo(peer, departure));
  } catch (error) {
    // Only now, as QEMU may be waiting on one of the sockets that have just closed.
    const monitor = await machine.monitorIfAny().catch(() => undefined);
    if (monitor)
      await stopCopying(monitor).catch((err) => host.log.warn({ err }, 'Cannot end a failed move'));
    throw error;
  }
}
