import { type ChildProcess, spawn } from 'node:child_process';
import { accessSync, constants } from 'node:fs';
import path from 'node:path';
import type { Account } from './accounts.ts';
import { AgentSetupError } from './driver.ts';

/** Every program that the agent starts, with the Debian package that has it. */
const PACKAGES = {
  'qemu-system-x86_64': 'qemu-system-x86',
  'qemu-img': 'qemu-utils',
  genisoimage: 'genisoimage',
  ip: 'iproute2',
  tc: 'iproute2',
  'mkfs.ext4': 'e2fsprogs',
  mkswap: 'util-linux',
  prlimit: 'util-linux',
  perl: 'perl-base',
  bridge: 'iproute2',
  nft: 'nftables',
  nsenter: 'util-linux',
  unshare: 'util-linux',
  sleep: 'coreutils',
  cp: 'coreutils',
  mkfifo: 'coreutils',
  dnsmasq: 'dnsmasq-base',
  sysctl: 'procps',
  conntrack: 'conntrack',
  setpriv: 'util-linux',
} as const;

/** Needed only on a host that has Open vSwitch bridges. */
export const OVS_PACKAGES = { 'ovs-vsctl': 'openvswitch-switch', ethtool: 'ethtool' } as const;

type Program = keyof typeof PACKAGES | keyof typeof OVS_PACKAGES;

export const QEMU = 'qemu-system-x86_64';

export interface SpawnOptions {
  /** Without it the program runs as the agent does. */
  readonly account?: Account;
  /** Descriptors that the program inherits, numbered from `FIRST_INHERITED_FD`. */
  readonly fds?: readonly number[];
  /** Written to the program's standard input. */
  readonly input?: string;
  readonly signal?: AbortSignal;
}

export const FIRST_INHERITED_FD = 3;

export class ProgramError extends Error {
  /** Null if a signal ended the program. */
  readonly exitCode: number | null;

  constructor(message: string, exitCode: number | null) {
    super(message);
    this.exitCode = exitCode;
  }
}

/** The agent's own environment may hold its join token, so nothing else is passed on. */
export function environment(): { PATH: string; LC_ALL: string } {
  return { PATH: process.env.PATH ?? '/usr/sbin:/usr/bin:/sbin:/bin', LC_ALL: 'C' };
}

export function isExecutable(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

export function requirePrograms(packages: Readonly<Record<string, string>> = PACKAGES): void {
  const directories = environment().PATH.split(':');
  const missing = Object.entries(packages)
    .filter(([program]) => !directories.some((directory) => isExecutable(path.join(directory, program))))
    .map(([program, debianPackage]) => `${program} (package ${debianPackage})`);
  if (missing.length > 0) throw new AgentSetupError(`Not found on PATH: ${missing.join(', ')}.`);
}

/** Makes one line of a program's complaints. */
export function summarize(stderr: string): string {
  return stderr.trim().replace(/\s+/g, ' ').slice(-1000);
}

/** Runs a program to its end and returns what it printed. */
export function run(program: Program, args: readonly string[], options: SpawnOptions = {}): Promise<string> {
  return new Promise((resolve, reject) => {
    options.signal?.throwIfAborted();
    const child = spawn(program, args, {
      ...options.account,
      cwd: '/',
      env: environment(),
      stdio: [options.input === undefined ? 'ignore' : 'pipe', 'pipe', 'pipe', ...(options.fds ?? [])],
      signal: options.signal,
      killSignal: 'SIGKILL',
    });
    // A program that ends without reading its input says why through its exit status.
    child.stdin?.on('error', () => undefined).end(options.input);
    let stdout = '';
    let stderr = '';
    child.stdout?.setEncoding('utf8').on('data', (text: string) => {
      stdout += text;
    });
    child.stderr?.setEncoding('utf8').on('data', (text: string) => {
      stderr += text;
    });
    child.on('error', (error) => {
      // After an abort, 'close' follows once the program can no longer write to a guest's files.
      if (!options.signal?.aborted) reject(error);
    });
    child.on('close', (code, signal) => {
      if (options.signal?.aborted) return reject(options.signal.reason);
      if (code === 0) return resolve(stdout);
      reject(
        new ProgramError(`${program} failed: ${summarize(stderr) || (signal ?? `status ${code}`)}`, code),
      );
    });
  });
}

/** Starts a program in a session of its own, so that it outlives the agent. */
export function spawnDetached(
  program: Program,
  args: readonly string[],
  options: { readonly account?: Account; readonly stderr?: number; readonly fds: readonly number[] },
): ChildProcess {
  const child = spawn(program, args, {
    ...options.account,
    cwd: '/',
    env: environment(),
    stdio: ['ignore', 'ignore', options.stderr ?? 'ignore', ...options.fds],
    detached: true,
  });
  child.unref();
  return child;
}
