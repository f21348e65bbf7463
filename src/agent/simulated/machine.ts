import type { Diagnostics, GuestSpec } from '../../protocol/index.ts';
import type { MachineState } from '../driver.ts';

/** What a simulated guest is made of. It travels whole in a move. */
export interface Hardware {
  readonly hostname: string;
  readonly boots: number;
  readonly vcpus?: number;
  readonly memoryMb?: number;
  /** The image that its disk was made from. */
  readonly imageId?: string;
  readonly rescueImageId?: string | undefined;
  readonly nics?: readonly { readonly portId: string; readonly macAddress: string }[];
  readonly devices?: readonly string[];
}

export interface Machine extends Hardware {
  readonly state: Exclude<MachineState, 'absent'>;
}

const CONSOLE_BOOTS = 100;
const IDLE_TRAFFIC = { bytes: 0, packets: 0, errors: 0, dropped: 0 };

export function nicsOf({ nics }: Pick<GuestSpec, 'nics'>): NonNullable<Hardware['nics']> {
  return nics.map(({ portId, macAddress }) => ({ portId, macAddress }));
}

/** The part of a machine that a resize or a move sets anew. */
export function shapeOf(spec: GuestSpec): Partial<Hardware> {
  return { vcpus: spec.vcpus, memoryMb: spec.memoryMb, nics: nicsOf(spec), devices: spec.devices ?? [] };
}

export function newMachine(spec: GuestSpec): Machine {
  return { state: 'off', hostname: spec.hostname, boots: 0, imageId: spec.image.id, ...shapeOf(spec) };
}

export function isInMemory(machine: Machine | undefined): boolean {
  return machine?.state === 'running' || machine?.state === 'paused';
}

function bootMessages(machine: Machine, boot: number): string[] {
  return [
    `Processors: ${machine.vcpus ?? 1}`,
    `Memory: ${machine.memoryMb ?? 0} MiB`,
    `Image: ${machine.rescueImageId ?? machine.imageId ?? 'unknown'}`,
    ...(machine.nics ?? []).map((nic, index) => `eth${index}: ${nic.macAddress}`),
    ...(machine.devices ?? []).map((address) => `PCI device: ${address}`),
    `Simulated guest, boot ${boot}`,
    `${machine.hostname} login:`,
  ];
}

export function consoleLogOf(machine: Machine): string {
  const lines: string[] = [];
  for (let boot = Math.max(1, machine.boots - CONSOLE_BOOTS); boot <= machine.boots; boot++) {
    lines.push(...bootMessages(machine, boot));
  }
  return lines.map((line) => `${line}\n`).join('');
}

/** It does no work, so every counter stays at zero. */
export function diagnosticsOf({ vcpus = 1, memoryMb = 0, nics = [] }: Machine): Diagnostics {
  return {
    uptimeSeconds: 0,
    cpuNanoseconds: Array.from({ length: vcpus }, () => 0),
    residentMemoryMb: memoryMb,
    disks: [{ name: 'vda', readBytes: 0, readRequests: 0, writtenBytes: 0, writeRequests: 0, errors: 0 }],
    nics: nics.map((nic) => ({ ...nic, received: IDLE_TRAFFIC, sent: IDLE_TRAFFIC })),
  };
}
