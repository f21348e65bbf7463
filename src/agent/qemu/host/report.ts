import { statfs } from 'node:fs/promises';
import { availableParallelism, cpus, totalmem } from 'node:os';
import type { HostReport } from '../../../protocol/index.ts';
import { AgentSetupError } from '../../driver.ts';
import { QEMU, run } from '../../programs.ts';
import type { Processor } from './processor.ts';

const RESERVED_MEMORY_MB = 512;

export interface QemuBuild {
  /** Major, minor and patch as `7002019`. */
  readonly version: number;
  /** The versioned name behind `pc`. A guest keeps it for life, so an upgrade leaves its hardware alone. */
  readonly machineType: string;
  /** All that it can be, for guests that come from other hosts. */
  readonly machineTypes: readonly string[];
}

export async function inspectQemu(): Promise<QemuBuild> {
  const [banner, machines] = await Promise.all([run(QEMU, ['--version']), run(QEMU, ['-machine', 'help'])]);
  const [, major, minor, patch] = /version (\d+)\.(\d+)\.(\d+)/.exec(banner) ?? [];
  const [, machineType] = /^pc\s.*\(alias of ([\w.-]+)\)/m.exec(machines) ?? [];
  if (major === undefined || machineType === undefined) {
    throw new AgentSetupError(`${QEMU} does not tell its version, or has no "pc" machine type.`);
  }
  const version = Number(major) * 1_000_000 + Number(minor) * 1000 + Number(patch);
  return { version, machineType, machineTypes: machines.match(/^pc-[\w.-]+/gm) ?? [] };
}

export async function measureHost(
  stateDir: string,
  { vendor, features }: Processor,
): Promise<Omit<HostReport, 'hypervisor' | 'networks'>> {
  const disk = await statfs(stateDir);
  return {
    cpu: { architecture: 'x86_64', model: cpus()[0]?.model ?? 'unknown', vendor, features: [...features] },
    vcpus: availableParallelism(),
    memoryMb: Math.floor(totalmem() / 2 ** 20),
    diskGb: Math.max(1, Math.floor((disk.blocks * disk.bsize) / 2 ** 30)),
    reservedMemoryMb: RESERVED_MEMORY_MB,
  };
}
