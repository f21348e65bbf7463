import { readFile } from 'node:fs/promises';
import { uptime } from 'node:os';
import type { Diagnostics } from '../../../protocol/index.ts';
import { statusFields } from '../../process.ts';
import type { Guest } from '../guest.ts';
import type { QmpClient } from '../qmp.ts';

/** The unit of times in /proc. */
const TICKS_PER_SECOND = 100;

function processorNanoseconds(pid: number, threadId: number): number {
  const field = statusFields(`${pid}/task/${Number(threadId)}`);
  const ticks = field ? Number(field(14)) + Number(field(15)) : 0;
  return ticks * (1e9 / TICKS_PER_SECOND);
}

async function residentMemoryMb(pid: number): Promise<number> {
  const [, kilobytes = 0] = /^VmRSS:\s*(\d+)/m.exec(await readFile(`/proc/${pid}/status`, 'utf8')) ?? [];
  return Math.round(Number(kilobytes) / 1024);
}

/** QEMU lists disks in the order of their slots, which is the order in which Linux names them. */
async function disksOf(monitor: QmpClient): Promise<Diagnostics['disks']> {
  return (await monitor.execute('query-blockstats')).map(({ stats }, index) => ({
    name: `vd${String.fromCharCode('a'.charCodeAt(0) + index)}`,
    readBytes: stats.rd_bytes,
    readRequests: stats.rd_operations,
    writtenBytes: stats.wr_bytes,
    writeRequests: stats.wr_operations,
    errors: stats.failed_rd_operations + stats.failed_wr_operations + stats.failed_flush_operations,
  }));
}

export async function diagnostics(guest: Guest): Promise<Diagnostics> {
  const monitor = await guest.machine.monitor();
  const qemu = await guest.machine.process();
  if (!qemu) throw new Error('The guest is not running.');
  const threads = await monitor.execute('query-cpus-fast');
  return {
    uptimeSeconds: Math.max(0, Math.floor(uptime() - Number(qemu.startTicks) / TICKS_PER_SECOND)),
    cpuNanoseconds: threads.map((thread) => processorNanoseconds(qemu.pid, thread['thread-id'])),
    residentMemoryMb: await residentMemoryMb(qemu.pid),
    disks: await disksOf(monitor),
    nics: await guest.host.network.trafficOf(guest.id),
  };
}
