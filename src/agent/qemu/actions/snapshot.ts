import { createReadStream } from 'node:fs';
import { open, rm, truncate } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { type GuestSpec, SNAPSHOT_CHANNEL } from '../../../protocol/index.ts';
import { abortable } from '../../abortable.ts';
import type { Pipe } from '../../driver.ts';
import { unlessMissing } from '../../files.ts';
import type { DiskSet } from '../definition.ts';
import { MIB, makeQcow2 } from '../disks/guest-disks.ts';
import { formatOptions, lentImage, lentPath, runConfined, virtualSizeOf } from '../disks/qemu-img.ts';
import type { Guest } from '../guest.ts';
import { COPY_FDSET, clearCopies, copyOf, untilJobs } from '../machine/block-jobs.ts';
import { reclaim } from '../machine/migration.ts';
import type { QmpClient } from '../qmp.ts';

/** QEMU copies each block before the guest overwrites it, so the result is the disk as it was at the start. */
async function copyInUse(monitor: QmpClient, file: string, signal: AbortSignal): Promise<void> {
  const target = copyOf('root');
  await reclaim(monitor);
  try {
    await monitor.handOver(await open(file, 'r+'), 'add-fd', { 'fdset-id': COPY_FDSET });
    await monitor.execute('blockdev-add', {
      'node-name': target,
      ...formatOptions('qcow2'),
      'detect-zeroes': 'on',
      // The file is read back at once and then removed. Syncing it would stall the guest.
      file: { driver: 'file', filename: `/dev/fdset/${COPY_FDSET}`, cache: { 'no-flush': true } },
    });
    const job = { 'job-id': target, device: 'root', target, sync: 'full', 'auto-dismiss': false } as const;
    await monitor.execute('blockdev-backup', job);
    await untilJobs(monitor, 'concluded', signal);
  } finally {
    await clearCopies(monitor);
  }
}

async function copyAtRest(guest: Guest, set: DiskSet, file: string, signal: AbortSignal): Promise<void> {
  const disks = guest.disks(set);
  const loans = [
    { file: disks.file('base'), writable: false },
    { file: disks.file('root'), writable: false },
    { file, writable: true },
  ];
  const base = lentImage(0, formatOptions(set.base.format));
  const root = `json:${JSON.stringify(lentImage(1, formatOptions('qcow2', base)))}`;
  const args = ['convert', '-q', '-n', '--target-is-zero', '-O', 'qcow2', root, lentPath(2)];
  await runConfined(args, loans, { account: guest.account, signal });
}

export async function snapshot(
  guest: Guest,
  spec: GuestSpec,
  pipe: Pipe,
  signal: AbortSignal,
): Promise<void> {
  const { disks } = await guest.definition(spec);
  const file = guest.path('snapshot.qcow2');
  try {
    // What a crash left may still be written to.
    await rm(file, { force: true });
    await makeQcow2(file, await virtualSizeOf(guest.disks(disks).file('root')));
    if (await guest.memory.isSaved()) await guest.powerOff(spec);
    const monitor = await guest.machine.monitorIfAny();
    await (monitor ? copyInUse(monitor, file, signal) : copyAtRest(guest, disks, file, signal));
    const channel = await abortable(pipe(SNAPSHOT_CHANNEL), signal);
    await pipeline(createReadStream(file, { highWaterMark: MIB }), channel, { signal });
  } finally {
    // A paused QEMU keeps its descriptor, and with it the file's space.
    await unlessMissing(truncate(file));
    await rm(file, { force: true });
  }
}
