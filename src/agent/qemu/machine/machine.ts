import type { ChildProcess } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { renameSync, writeFileSync } from 'node:fs';
import { open, readFile, rm, stat, truncate } from 'node:fs/promises';
import path from 'node:path';
import type { Logger } from 'pino';
import type { Account } from '../../accounts.ts';
import type { MachineState } from '../../driver.ts';
import { readJson, unlessMissing } from '../../files.ts';
import { endsWithin, identify, isAlive, kill, type ProcessIdentity } from '../../process.ts';
import { QEMU, spawnDetached, summarize } from '../../programs.ts';
import { QmpClient } from '../qmp.ts';
import { ConsoleLog } from './console-log.ts';
import { connectTo } from './sockets.ts';

const QUIT_TIMEOUT_MS = 5000;
const KILL_TIMEOUT_MS = 60_000;
const MAX_MESSAGE_BYTES = 1024 * 1024;
/** A guest that is still booting does not hear the power button, so it is pressed again. */
const POWER_BUTTON_INTERVAL_MS = 2000;

type Power = Exclude<MachineState, 'absent' | 'suspended'>;

interface QemuProcess extends ProcessIdentity {
  /** Missing if an earlier agent started it with a ring buffer for its console. */
  readonly logKeeper?: ProcessIdentity;
}

export interface Launch {
  readonly args: readonly string[];
  readonly account: Account;
  readonly fds: readonly number[];
  readonly logKeeper: ProcessIdentity;
  /** How much memory it may pin, if more than usual. */
  readonly lockedBytes: number | undefined;
}

/** Only root can raise a limit, so with one the account is taken afterwards. Each program becomes the next. */
function launch({ args, account, fds, lockedBytes }: Launch, stderr: number): ChildProcess {
  if (lockedBytes === undefined) return spawnDetached(QEMU, args, { account, fds, stderr });
  const asAccount = ['setpriv', `--reuid=${account.uid}`, `--regid=${account.gid}`, '--clear-groups'];
  return spawnDetached('prlimit', [`--memlock=${lockedBytes}`, ...asAccount, QEMU, ...args], { fds, stderr });
}

/** QEMU's run states, other than those in which the guest runs or soon will again. */
const POWER_BY_STATUS = new Map<string, Power>([
  ['prelaunch', 'off'],
  ['inmigrate', 'off'],
  ['paused', 'paused'],
  ['finish-migrate', 'paused'],
  ['postmigrate', 'paused'],
  ['shutdown', 'halted'],
  ['guest-panicked', 'halted'],
  ['internal-error', 'halted'],
]);

export const isInMemory = (state: MachineState): boolean => state === 'running' || state === 'paused';

/** One guest's QEMU process, whichever agent started it. */
export class Machine {
  readonly console: ConsoleLog;
  readonly #dir: string;
  readonly #log: Logger;
  readonly #events = new EventEmitter();
  #connection: Promise<QmpClient | undefined> = Promise.resolve(undefined);
  #released = false;
  /** A move hides this from QEMU's own run state, and a halted guest would then pass for a paused one. */
  #hasShutDown = false;

  constructor(dir: string, log: Logger, changed: () => void) {
    this.#dir = dir;
    this.#log = log;
    this.console = new ConsoleLog(path.join(dir, 'console.log'));
    this.#events.on('change', changed);
  }

  get #processFile(): string {
    return path.join(this.#dir, 'process.json');
  }

  get #stderrFile(): string {
    return path.join(this.#dir, 'qemu.log');
  }

  /** Starts QEMU, paused. The caller closes its own copies of the descriptors, then calls `whileStarting`. */
  async spawn(how: Launch): Promise<void> {
    this.#hasShutDown = false;
    await rm(this.#stderrFile, { force: true });
    // Appended to, so that it can be emptied under a running QEMU.
    const stderr = await open(this.#stderrFile, 'a', 0o600);
    try {
      const child = launch(how, stderr.fd);
      const identity = child.pid === undefined ? undefined : identify(child.pid);
      if (identity) {
        const record: QemuProcess = { ...identity, logKeeper: how.logKeeper };
        // Written at once, and not synced: it means nothing after a power cut.
        writeFileSync(`${this.#processFile}.new`, JSON.stringify(record), { mode: 0o600 });
        renameSync(`${this.#processFile}.new`, this.#processFile);
      }
      await once(child, 'spawn');
    } finally {
      await stderr.close();
    }
  }

  /** If QEMU ends during the work, the failure quotes its last words. */
  async whileStarting(work: (monitor: QmpClient) => Promise<unknown>): Promise<void> {
    let monitor: QmpClient | undefined;
    try {
      monitor = await this.#monitor();
      if (!monitor) throw new Error('it ended at once');
      await work(monitor);
    } catch (cause) {
      if (monitor?.isOpen) throw cause;
      const stderr = summarize(await readFile(this.#stderrFile, 'utf8'));
      throw new Error(`QEMU did not start: ${stderr || (cause as Error).message}`, { cause });
    }
  }

  /** Throws unless the guest is running or paused. */
  async monitor(): Promise<QmpClient> {
    const monitor = isInMemory(await this.power()) ? await this.#monitor() : undefined;
    if (!monitor) throw new Error('The guest is not running.');
    return monitor;
  }

  /** The monitor of whatever QEMU holds the guest's disks. */
  monitorIfAny(): Promise<QmpClient | undefined> {
    return this.#monitor();
  }

  async power(): Promise<Power> {
    try {
      const monitor = await this.#monitor();
      if (!monitor) return 'off';
      const { status } = await monitor.execute('query-status');
      return this.#hasShutDown ? 'halted' : (POWER_BY_STATUS.get(status) ?? 'running');
    } catch (error) {
      // The monitor broke or is silent. A QEMU that is not on its way out still holds the guest.
      if (await this.endsSoon()) return 'off';
      this.#log.warn({ err: error }, 'QEMU runs, but its monitor does not answer');
      return 'running';
    }
  }

  /** Whether QEMU is gone, or goes within moments. Its monitor closes before it lets go of its taps. */
  async endsSoon(): Promise<boolean> {
    const identity = await this.process();
    return !identity || endsWithin(identity, QUIT_TIMEOUT_MS);
  }

  /** Presses the power button, and returns when the guest has shut down or its time is up. */
  async shutDown(graceMs: number, signal: AbortSignal): Promise<void> {
    const deadline = performance.now() + graceMs;
    while (performance.now() < deadline) {
      signal.throwIfAborted();
      const changed = this.#nextChange(
        Math.min(POWER_BUTTON_INTERVAL_MS, deadline - performance.now()),
        signal,
      );
      const pressed = this.#pressPowerButton();
      // A silent monitor must not hold up the deadline or an abort.
      if ((await Promise.race([pressed, changed])) === false) return;
      await changed;
    }
    signal.throwIfAborted();
  }

  /** Ends QEMU, and returns once it has let go of its disks and taps. */
  async terminate(): Promise<void> {
    const identity = await this.process();
    const quit = this.#quit();
    if (!identity) return quit;
    if (!(await endsWithin(identity, QUIT_TIMEOUT_MS))) {
      kill(identity);
      if (!(await endsWithin(identity, KILL_TIMEOUT_MS))) throw new Error('QEMU survives being killed.');
    }
    await quit;
    if (identity.logKeeper) await endsWithin(identity.logKeeper, QUIT_TIMEOUT_MS);
    await rm(this.#processFile, { force: true });
  }

  /** Saves the serial output of a QEMU that holds it itself. */
  async collectConsole(): Promise<void> {
    try {
      if ((await this.process())?.logKeeper) return;
      const monitor = await this.#monitor();
      if (monitor) await this.console.collect(monitor);
    } catch (error) {
      this.#log.debug({ err: error }, 'Cannot collect console output');
    }
  }

  /** A guest can make QEMU complain without end. */
  async trimMessages(): Promise<void> {
    const status = await unlessMissing(stat(this.#stderrFile));
    if (status && status.size > MAX_MESSAGE_BYTES) await unlessMissing(truncate(this.#stderrFile));
  }

  async consoleLog(): Promise<string> {
    await this.collectConsole();
    return this.console.read();
  }

  async process(): Promise<QemuProcess | undefined> {
    // A power cut can leave the file empty.
    const identity = await readJson<QemuProcess>(this.#processFile).catch((error) => {
      if (!(error instanceof SyntaxError)) throw error;
    });
    return identity && isAlive(identity) ? identity : undefined;
  }

  /** Stops watching. QEMU keeps running. */
  async release(): Promise<void> {
    this.#released = true;
    this.#events.removeAllListeners();
    (await this.#connection)?.close();
  }

  /** Gives false if there is no running guest to ask. */
  async #pressPowerButton(): Promise<boolean> {
    try {
      if ((await this.power()) !== 'running') return false;
      await (await this.#monitor())?.execute('system_powerdown');
    } catch (error) {
      this.#log.debug({ err: error }, 'Cannot press the power button');
    }
    return true;
  }

  /** Unlike a kill, this lets QEMU write out what it has cached. */
  async #quit(): Promise<void> {
    await this.collectConsole();
    try {
      await (await this.#monitor())?.execute('quit');
    } catch (error) {
      this.#log.debug({ err: error }, 'QEMU did not confirm that it quits');
    }
  }

  #nextChange(timeoutMs: number, signal: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      const finish = (): void => {
        clearTimeout(timer);
        this.#events.off('change', finish);
        signal.removeEventListener('abort', finish);
        resolve();
      };
      const timer = setTimeout(finish, timeoutMs).unref();
      this.#events.on('change', finish);
      signal.addEventListener('abort', finish);
    });
  }

  /** QEMU serves one client at a time, so all callers share a connection. Undefined if there is no QEMU. */
  #monitor(): Promise<QmpClient | undefined> {
    const result = this.#connection.then((monitor) => (monitor?.isOpen ? monitor : this.#connect()));
    this.#connection = result.catch(() => undefined);
    return result;
  }

  async #connect(): Promise<QmpClient | undefined> {
    if (this.#released) throw new Error('The guest is no longer watched.');
    const socket = await connectTo(this.#dir, 'monitor.sock');
    if (!socket) return undefined;
    return QmpClient.open(socket, {
      event: (name) => {
        if (name === 'SHUTDOWN') this.#hasShutDown = true;
        if (name === 'STOP') this.#events.emit('change');
      },
      closed: () => this.#events.emit('change'),
    });
  }
}
