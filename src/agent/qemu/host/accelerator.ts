import { statSync } from 'node:fs';
import { chmod, open, rm, writeFile } from 'node:fs/promises';
import path from 'node:path';
import type { Logger } from 'pino';
import type { Account } from '../../accounts.ts';
import { AgentSetupError } from '../../driver.ts';
import { FIRST_INHERITED_FD, ProgramError, QEMU, run } from '../../programs.ts';
import { type Accelerator, baseArguments } from '../machine/command-line.ts';

const KVM_DEVICE = '/dev/kvm';

/** Processor time, so that a busy host does not fail the probe. Hardware needs a twentieth of it. */
const PROBE_CPU_SECONDS = 2;
const PROBE_TIMEOUT_MS = 30_000;
/** The exit device turns the byte 0x2a into this status. */
const PROBE_FINISHED = 0x55;

/**
 * A firmware that counts down from 100 million and exits. Some nested hypervisors (PVM, for one) offer a
 * /dev/kvm that interprets an ordinary guest's privileged code, too slowly and too incompletely to boot it.
 */
function probeFirmware(): Buffer {
  const program = [
    [0x66, 0xb9, 0x00, 0xe1, 0xf5, 0x05], // mov ecx, 100000000
    [0x66, 0x49], // again: dec ecx
    [0x75, 0xfc], // jnz again
    [0xb0, 0x2a], // mov al, 0x2a
    [0xe6, 0xf4], // out 0xf4, al
    [0xf4], // hlt
  ];
  const resetVector = [0xea, 0x00, 0x00, 0x00, 0xf0]; // jmp 0xf000:0
  const firmware = Buffer.alloc(0x1_0000);
  firmware.set(program.flat());
  firmware.set(resetVector, 0xfff0);
  return firmware;
}

/** Returns why the accelerator cannot run guests for this account, or undefined if it can. */
async function probeAccelerator(
  accelerator: Accelerator,
  account: Account,
  scratchDir: string,
): Promise<string | undefined> {
  const file = path.join(scratchDir, 'probe.rom');
  await writeFile(file, probeFirmware());
  await chmod(file, 0o444);
  const firmware = await open(file, 'r');
  const signal = AbortSignal.timeout(PROBE_TIMEOUT_MS);
  const args = [
    ...[`--cpu=${PROBE_CPU_SECONDS}`, QEMU, ...baseArguments('pc', accelerator), '-m', '16'],
    ...['-bios', `/proc/self/fd/${FIRST_INHERITED_FD}`, '-device', 'isa-debug-exit,iobase=0xf4'],
  ];
  try {
    await run('prlimit', args, { account, fds: [firmware.fd], signal });
    return 'a test guest stopped early';
  } catch (error) {
    if (signal.aborted) return 'a test guest hung';
    if (!(error instanceof ProgramError)) return `QEMU cannot be started as uid ${account.uid}: ${error}`;
    if (error.exitCode === PROBE_FINISHED) return undefined;
    if (error.exitCode === null) return 'a test guest ran far slower than it would on hardware';
    return error.message.replace(/^prlimit failed: /, '');
  } finally {
    await firmware.close();
    await rm(file, { force: true });
  }
}

/** QEMU opens /dev/kvm itself, so it takes the device's group, unless that is root's. */
export function accountFor(accelerator: Accelerator, account: Account): Account {
  if (accelerator === 'tcg') return account;
  return { uid: account.uid, gid: statSync(KVM_DEVICE, { throwIfNoEntry: false })?.gid || account.gid };
}

export async function chooseAccelerator(
  wanted: Accelerator | 'auto',
  account: Account,
  scratchDir: string,
  log: Logger,
): Promise<Accelerator> {
  if (wanted !== 'tcg') {
    const reason = await probeAccelerator('kvm', accountFor('kvm', account), scratchDir);
    if (reason === undefined) return 'kvm';
    if (wanted === 'kvm') throw new AgentSetupError(`KVM does not work on this host: ${reason}`);
    log.warn({ reason }, 'KVM does not work on this host, so guests are emulated, which is slow');
  }
  const reason = await probeAccelerator('tcg', account, scratchDir);
  if (reason !== undefined) throw new AgentSetupError(`QEMU does not work on this host: ${reason}`);
  return 'tcg';
}
