import { spawn } from 'node:child_process';
import { once, setMaxListeners } from 'node:events';
import { mkdirSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { AgentSetupError } from '../driver.ts';
import { hasCode, readJson } from '../files.ts';
import { endsWithin, identify, isAlive, type ProcessIdentity } from '../process.ts';
import { environment, isExecutable, summarize } from '../programs.ts';

const KEPT_OUTPUT_CHARACTERS = 4096;
const LAST_OUTPUT_WAIT_MS = 1000;
const KILL_WAIT_MS = 10_000;

export interface CleaningCommand {
  /** An absolute path. Its one argument is the device's address. */
  readonly program: string;
  readonly timeoutMs: number;
}

export function checkCleaningProgram(program: string): void {
  if (!isExecutable(program) || !statSync(program).isFile()) {
    throw new AgentSetupError(
      `The cleaning command ${program} is not an executable file. Give one program's path, without arguments.`,
    );
  }
}

function killGroup(leaderPid: number | undefined): void {
  try {
    if (leaderPid !== undefined) process.kill(-leaderPid, 'SIGKILL');
  } catch (error) {
    // A member that runs as another user is out of reach.
    if (!hasCode(error, 'ESRCH', 'EPERM')) throw error;
  }
}

/** Runs the cleaning command, once at a time for each device. */
export class Cleaner {
  readonly #command: CleaningCommand | undefined;
  /** Names the commands that are running, for an agent that starts after this one was killed. */
  readonly #directory: string;
  readonly #running = new Map<string, Promise<void>>();
  readonly #closing = new AbortController();

  private constructor(command: CleaningCommand | undefined, directory: string) {
    this.#command = command;
    this.#directory = directory;
    setMaxListeners(0, this.#closing.signal);
  }

  /** Ends what an earlier agent left running. Nobody heard its result, so the control plane will ask again. */
  static async open(command: CleaningCommand | undefined, stateDir: string): Promise<Cleaner> {
    const directory = path.join(stateDir, 'cleanings');
    mkdirSync(directory, { recursive: true, mode: 0o700 });
    for (const name of readdirSync(directory)) {
      const file = path.join(directory, name);
      // A power cut may have emptied the file, but then it ended the command too.
      const orphan = await readJson<ProcessIdentity>(file).catch(() => undefined);
      if (orphan && isAlive(orphan)) {
        killGroup(orphan.pid);
        if (!(await endsWithin(orphan, KILL_WAIT_MS))) {
          throw new AgentSetupError(`An earlier cleaning command, process ${orphan.pid}, will not end.`);
        }
      }
      rmSync(file, { force: true });
    }
    return new Cleaner(command, directory);
  }

  /** A repeat joins the cleaning in progress. */
  clean(address: string): Promise<void> {
    const cleaning =
      this.#running.get(address) ?? this.#run(address).finally(() => this.#running.delete(address));
    this.#running.set(address, cleaning);
    return cleaning;
  }

  /** Resolves when none of the devices is being cleaned, however that ends. */
  async untilIdle(addresses: readonly string[]): Promise<void> {
    await Promise.allSettled(addresses.map((address) => this.#running.get(address)));
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await this.untilIdle([...this.#running.keys()]);
  }

  async #run(address: string): Promise<void> {
    if (!this.#command) throw new Error('The host has no cleaning command.');
    const { program, timeoutMs } = this.#command;
    const stop = this.#closing.signal;
    stop.throwIfAborted();
    // In a process group of its own, so that whatever it starts ends with it.
    const child = spawn(program, [address], {
      cwd: '/',
      env: environment(),
      stdio: ['ignore', 'ignore', 'pipe'],
      detached: true,
    });
    let stderr = '';
    child.stderr.setEncoding('utf8').on('data', (text: string) => {
      stderr = (stderr + text).slice(-KEPT_OUTPUT_CHARACTERS);
    });
    const outputEnded = new Promise((resolve) => child.stderr.on('close', resolve));
    const end = (): void => killGroup(child.pid);
    let isLate = false;
    const timer = setTimeout(() => {
      isLate = true;
      end();
    }, timeoutMs);
    stop.addEventListener('abort', end);

    const record = path.join(this.#directory, `${address}.json`);
    const identity = child.pid === undefined ? undefined : identify(child.pid);
    try {
      if (identity) writeFileSync(record, JSON.stringify(identity), { mode: 0o600 });
      await once(child, 'exit');
    } finally {
      clearTimeout(timer);
      stop.removeEventListener('abort', end);
      end();
      rmSync(record, { force: true });
    }
    if (child.exitCode === 0) return;

    await Promise.race([outputEnded, sleep(LAST_OUTPUT_WAIT_MS, undefined, { ref: false })]);
    const ending = isLate
      ? `took more than ${timeoutMs / 1000} s`
      : `ended with ${child.signalCode ?? `status ${child.exitCode}`}`;
    const said = summarize(stderr);
    throw new Error(`${program} ${ending}${said ? `: ${said}` : '.'}`);
  }
}
