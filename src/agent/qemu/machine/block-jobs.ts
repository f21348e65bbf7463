import type { QmpClient } from '../qmp.ts';
import type { JobInfo } from '../qmp-commands.ts';

const CANCEL_TIMEOUT_MS = 60_000;

const PREFIX = 'copy-';

/** The set of descriptors that holds the file of a copy. Inherited ones have far lower numbers. */
export const COPY_FDSET = 1000;

/** Names both the job that copies a disk and the node that it writes to. */
export const copyOf = (node: string): string => PREFIX + node;

/** Waits until every job has the status, and throws if one fails or ends first. */
export function untilJobs(
  monitor: QmpClient,
  status: 'ready' | 'concluded',
  signal: AbortSignal,
  observe: (jobs: readonly JobInfo[]) => void = () => undefined,
): Promise<void> {
  return monitor.until(signal, async () => {
    const jobs = await monitor.execute('query-jobs');
    for (const job of jobs) {
      if (job.error === undefined && (job.status !== 'concluded' || status === 'concluded')) continue;
      throw new Error(
        `Copying the ${job.id.slice(PREFIX.length)} disk failed: ${job.error ?? 'it ended early'}`,
      );
    }
    observe(jobs);
    return jobs.every((job) => job.status === status);
  });
}

/** Ends every copy and closes its target, whichever agent began it. */
export async function clearCopies(monitor: QmpClient): Promise<void> {
  await monitor.until(AbortSignal.timeout(CANCEL_TIMEOUT_MS), async () => {
    const jobs = await monitor.execute('query-jobs');
    for (const { id, status } of jobs) {
      if (status === 'concluded') await monitor.execute('job-dismiss', { id });
      else await monitor.attempt('block-job-cancel', { device: id, force: true });
    }
    return jobs.every(({ status }) => status === 'concluded');
  });
  for (const node of await monitor.execute('query-named-block-nodes', { flat: true })) {
    const name = node['node-name'];
    if (name.startsWith(PREFIX)) await monitor.execute('blockdev-del', { 'node-name': name });
  }
  await monitor.attempt('remove-fd', { 'fdset-id': COPY_FDSET });
}
