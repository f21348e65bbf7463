import type { QmpClient } from '../qmp.ts';
import type { MigrationInfo } from '../qmp-commands.ts';
import { clearCopies } from './block-jobs.ts';
import type { Descriptor } from './sockets.ts';

const STREAM = 'memory';
const CANCEL_TIMEOUT_MS = 60_000;
const ENDED = new Set([undefined, 'none', 'completed', 'failed', 'cancelled']);

const PARAMETERS = {
  // The connection or the disk sets the pace.
  'max-bandwidth': 2 ** 34,
  'downtime-limit': 500,
};

/**
 * Starts writing the guest's memory to the target, which this closes. A `live` migration slows a guest that
 * changes its memory too fast, and waits at `pre-switchover`, when the guest has stopped.
 */
export async function migrateOut(monitor: QmpClient, target: Descriptor, live: boolean): Promise<void> {
  await monitor.handOver(target, 'getfd', { fdname: STREAM });
  const capabilities = [
    { capability: 'events', state: true },
    { capability: 'auto-converge', state: live },
    { capability: 'pause-before-switchover', state: live },
  ];
  await monitor.execute('migrate-set-capabilities', { capabilities });
  await monitor.execute('migrate-set-parameters', PARAMETERS);
  await monitor.execute('migrate', { uri: `fd:${STREAM}` });
}

/** Starts reading the guest's memory from the source, which this closes. */
export async function migrateIn(monitor: QmpClient, source: Descriptor): Promise<void> {
  await monitor.handOver(source, 'getfd', { fdname: STREAM });
  await monitor.execute('migrate-set-capabilities', {
    capabilities: [{ capability: 'events', state: true }],
  });
  await monitor.execute('migrate-incoming', { uri: `fd:${STREAM}` });
}

export function untilMigration(
  monitor: QmpClient,
  status: 'pre-switchover' | 'completed',
  signal: AbortSignal,
  observe: (migration: MigrationInfo) => void = () => undefined,
): Promise<void> {
  return monitor.until(signal, async () => {
    const migration = await monitor.execute('query-migrate');
    if (migration.status === 'failed' || migration.status === 'cancelled') {
      throw new Error(
        `Copying the guest's memory failed: ${migration['error-desc'] ?? 'QEMU gave no reason'}`,
      );
    }
    if (migration.status === status) return true;
    observe(migration);
    return false;
  });
}

/** Ends any copying of the guest's memory and disks, whichever agent began it. */
export async function stopCopying(monitor: QmpClient): Promise<void> {
  await monitor.until(AbortSignal.timeout(CANCEL_TIMEOUT_MS), async () => {
    if (ENDED.has((await monitor.execute('query-migrate')).status)) return true;
    await monitor.execute('migrate_cancel');
    return false;
  });
  await clearCopies(monitor);
}

/** Makes a guest fit to be used or copied again after any copy, and leaves it running or paused as it was. */
export async function reclaim(monitor: QmpClient): Promise<void> {
  await stopCopying(monitor);
  if ((await monitor.execute('query-status')).status !== 'postmigrate') return;
  // QEMU takes its disks back only by running the guest, so the two commands go together.
  await Promise.all([monitor.execute('cont'), monitor.execute('stop')]);
}

/** Teaches bridges, tunnels and switches where the guest's MAC addresses are now. */
export async function announce(monitor: QmpClient): Promise<void> {
  await monitor.execute('announce-self', { initial: 50, max: 1000, rounds: 8, step: 150 });
}
