import { execFile, execFileSync, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { promisify } from 'node:util';
import { expect, vi } from 'vitest';
import { endServices } from './services.js';

export const BERTH = [process.execPath, path.resolve('bin/berth.js')];

const SSH_SETTINGS = [
  'BatchMode=yes',
  'ConnectTimeout=10',
  'IdentitiesOnly=yes',
  'LogLevel=error',
  // The guest makes a new host key at each boot.
  'StrictHostKeyChecking=no',
  'UserKnownHostsFile=/dev/null',
];

/** Keeps the caller's OS_*, BERTH_* and proxy settings away from the programs under test. */
const BARE_ENVIRONMENT = { PATH: process.env.PATH, LC_ALL: 'C.UTF-8' };

/** Retries until the check stops throwing, and returns its result. An emulated guest can be very slow. */
export function eventually(check) {
  return vi.waitFor(check, { timeout: 120_000, interval: 250 });
}

const hasEnded = (child) => child.exitCode !== null || child.signalCode !== null;

/** Waits until the check passes, but fails at once, with the program's own words, if it ends. */
export async function becomesReady(child, check) {
  await eventually(() => hasEnded(child) || check());
  expect(hasEnded(child), child.output).toBe(false);
}

/** Signals a child process, and waits for its end. */
export async function killChild(child, signal = 'SIGKILL') {
  if (hasEnded(child)) return;
  child.kill(signal);
  await once(child, 'exit');
}

/** The fields of /proc/PID/status, or undefined if the process has ended. */
export function processStatus(pid) {
  try {
    const lines = readFileSync(`/proc/${pid}/status`, 'utf8').trim().split('\n');
    const status = Object.fromEntries(lines.map((line) => line.split(/:\s*/, 2)));
    return status.State.startsWith('Z') ? undefined : status;
  } catch {
    return undefined;
  }
}

/** A network namespace: one machine, with no route out. */
export class Namespace {
  constructor(name, home) {
    this.name = name;
    this.environment = { ...BARE_ENVIRONMENT, HOME: home };
    execFileSync('ip', ['netns', 'add', name]);
  }

  /** Takes the words of one `ip` command. */
  ip(command) {
    return execFileSync('ip', ['-n', this.name, ...command.split(' ')], { encoding: 'utf8' });
  }

  links() {
    return JSON.parse(this.ip('-json address show'));
  }

  linkNames() {
    return this.links()
      .map((link) => link.ifname)
      .sort();
  }

  /** Runs a program to its end, and returns what it printed. */
  async run(command, env = {}, timeout = 120_000) {
    const options = { env: { ...this.environment, ...env }, timeout };
    const running = promisify(execFile)('ip', ['netns', 'exec', this.name, ...command], options);
    running.child.stdin.end();
    return (await running).stdout.trim();
  }

  /** Starts a program. The child's `output` gathers what it prints. */
  spawn(command, { env = {}, ipc = false } = {}) {
    const child = spawn('ip', ['netns', 'exec', this.name, ...command], {
      env: { ...this.environment, ...env },
      stdio: ['ignore', 'pipe', 'pipe', ...(ipc ? ['ipc'] : [])],
    });
    child.output = '';
    for (const stream of [child.stdout, child.stderr]) {
      stream.on('data', (text) => {
        child.output += text;
      });
    }
    return child;
  }

  /** Only the test's own descendants live in its namespaces. */
  pids() {
    const listing = execFileSync('ip', ['netns', 'pids', this.name], { encoding: 'utf8' });
    return listing.split('\n').filter(Boolean).map(Number);
  }

  qemuPids() {
    return this.pids().filter((pid) => processStatus(pid)?.Name.startsWith('qemu-system'));
  }

  remove() {
    for (const pid of this.pids()) {
      try {
        process.kill(pid, 'SIGKILL');
      } catch (error) {
        if (error.code !== 'ESRCH') throw error;
      }
    }
    execFileSync('ip', ['netns', 'delete', this.name]);
  }
}

/**
 * Two machines and two cables. The management cable joins `office` (198.51.100.1) to `host` (.2).
 * The other joins `office` (192.0.2.1) to the bridge `br-phys` on `host`, which has no address there.
 */
export class Lab {
  dir = mkdtempSync(path.join(tmpdir(), 'berth-lab-'));
  #namespaces = [];

  wire() {
    const [office, host] = [this.addNamespace('office'), this.addNamespace('host')];
    for (const cable of ['mgmt', 'phys']) {
      office.ip(`link add ${cable} up type veth peer name ${cable} netns ${host.name}`);
      host.ip(`link set ${cable} up`);
    }
    office.ip('address add 198.51.100.1/24 dev mgmt');
    host.ip('address add 198.51.100.2/24 dev mgmt');
    office.ip('address add 192.0.2.1/24 dev phys');
    host.ip('link add br-phys up type bridge');
    host.ip('link set phys master br-phys');
    Object.assign(this, { office, host });
  }

  path(name) {
    return path.join(this.dir, name);
  }

  buildGuestImage() {
    execFileSync(process.execPath, ['scripts/build-guest-image.js', this.path('guest.qcow2')]);
    return this.path('guest.qcow2');
  }

  /** Makes the key that `ssh` logs in with, and returns the public key's file. */
  makeKey() {
    execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-C', 'lab', '-f', this.path('key')]);
    return this.path('key.pub');
  }

  /** The words that log in to a guest. */
  sshTo(address, ...settings) {
    const options = [...settings, ...SSH_SETTINGS].map((setting) => `-o${setting}`);
    return ['ssh', '-F', 'none', '-i', this.path('key'), ...options, `root@${address}`];
  }

  ssh(address, command) {
    return this.office.run([...this.sshTo(address), command]);
  }

  /** Waits until the guest lets the key in, and returns what tells this boot of it from any other. */
  bootId(address) {
    return eventually(() => this.ssh(address, 'cat /proc/sys/kernel/random/boot_id'));
  }

  close() {
    for (const namespace of this.#namespaces) namespace.remove();
    // Every agent's state directory is in the lab's.
    endServices(this.dir);
    rmSync(this.dir, { recursive: true, force: true, maxRetries: 5 });
  }

  addNamespace(role) {
    const namespace = new Namespace(`berth-${role}-${randomBytes(4).toString('hex')}`, this.dir);
    this.#namespaces.push(namespace);
    namespace.ip('link set lo up');
    return namespace;
  }
}
