import { once } from 'node:events';
import { renameSync, writeFileSync } from 'node:fs';
import { type FileHandle, mkdir, open, readFile, rm, stat } from 'node:fs/promises';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Account } from '../../accounts.ts';
import { unlessMissing } from '../../files.ts';
import { endsWithin, identify, isAlive, kill, type ProcessIdentity } from '../../process.ts';
import { FIRST_INHERITED_FD, ProgramError, run, spawnDetached, summarize } from '../../programs.ts';
import type { Selection } from './plan.ts';

const START_TIMEOUT_MS = 20_000;
const KILL_TIMEOUT_MS = 5000;
const POLL_MS = 5;
const ROOT = { uid: 0, gid: 0 };

/** Where a program that was given `Space.fd` first finds the namespace. */
export const NAMESPACE_PATH = `/proc/self/fd/${FIRST_INHERITED_FD}`;
const ENTER = [`--net=${NAMESPACE_PATH}`, '--'];

interface SpaceRecord {
  readonly holder: ProcessIdentity;
  /** Oldest first. There are two while one takes over from another. */
  readonly servers: readonly ProcessIdentity[];
  /** The digest of the configuration that the only server is known to have started with. */
  readonly serving: string | null;
  /** Those of every plan whose connections may still be tracked. */
  readonly connections: readonly Selection[];
}

/** A network namespace without a name. An idle process holds it, so it outlives the agent. */
export class Space {
  readonly dir: string;
  /** Its processes run under this. */
  readonly account: Account;
  readonly #namespace: FileHandle;
  #record: SpaceRecord;

  private constructor(dir: string, account: Account, namespace: FileHandle, record: SpaceRecord) {
    this.dir = dir;
    this.account = account;
    this.#namespace = namespace;
    this.#record = record;
  }

  /** Adopts the namespace that the directory records, or else makes one. */
  static async open(dir: string, account: Account): Promise<Space> {
    const found = await readRecord(dir);
    const adopted = found && (await openNamespace(found.holder));
    if (adopted) return new Space(dir, account, adopted, found);
    await Space.remove(dir);
    await mkdir(dir, { recursive: true, mode: 0o700 });
    const { uid, gid } = account;
    const args = ['--net', `--setgid=${gid}`, `--setuid=${uid}`, 'sleep', 'infinity'];
    const recordOf = (holder: ProcessIdentity): SpaceRecord => ({
      holder,
      servers: [],
      serving: null,
      connections: [],
    });
    return start('unshare', args, {
      logFile: path.join(dir, 'holder.log'),
      fds: [],
      remember: (holder) => writeRecord(dir, recordOf(holder)),
      async ready(holder) {
        const namespace = await openNamespace(holder);
        return namespace && new Space(dir, account, namespace, recordOf(holder));
      },
    });
  }

  /** Ends the processes that the directory records, and removes it. */
  static async remove(dir: string): Promise<void> {
    const record = await readRecord(dir);
    if (record) await end([...record.servers, record.holder]);
    await rm(dir, { recursive: true, force: true });
  }

  get fd(): number {
    return this.#namespace.fd;
  }

  get record(): SpaceRecord {
    return this.#record;
  }

  update(changes: Partial<SpaceRecord>): void {
    this.#record = { ...this.#record, ...changes };
    writeRecord(this.dir, this.#record);
  }

  /** Runs a program inside, to its end. */
  async run(program: Parameters<typeof run>[0], args: readonly string[], input?: string): Promise<string> {
    try {
      return await run('nsenter', [...ENTER, program, ...args], { fds: [this.fd], input });
    } catch (error) {
      if (error instanceof ProgramError) error.message = error.message.replace('nsenter', program);
      throw error;
    }
  }

  /** Starts a lasting program inside. It inherits `fd` as the descriptor after the namespace's. */
  startServer(
    command: readonly string[],
    options: { fd: number; logFile: string; isReady(): Promise<boolean> },
  ): Promise<ProcessIdentity> {
    return start('nsenter', [...ENTER, ...command], {
      logFile: options.logFile,
      fds: [this.fd, options.fd],
      remember: (server) => {
        this.update({ servers: [...this.#record.servers.filter(isAlive), server], serving: null });
      },
      ready: async (server) => ((await options.isReady()) ? server : undefined),
    });
  }

  /** Lets go of the namespace, which lives on while its processes do. */
  close(): Promise<void> {
    return this.#namespace.close();
  }
}

export async function end(processes: readonly ProcessIdentity[]): Promise<void> {
  for (const identity of processes) kill(identity);
  for (const identity of processes) {
    if (!(await endsWithin(identity, KILL_TIMEOUT_MS)))
      throw new Error(`Process ${identity.pid} does not end.`);
  }
}

async function readRecord(dir: string): Promise<SpaceRecord | undefined> {
  const text = await unlessMissing(readFile(path.join(dir, 'space.json'), 'utf8'));
  try {
    return text === undefined ? undefined : JSON.parse(text);
  } catch {
    // A power cut spoiled the file, and ended its processes too.
    return undefined;
  }
}

/** Written at once, and not synced: it means nothing after a power cut. */
function writeRecord(dir: string, record: SpaceRecord): void {
  const file = path.join(dir, 'space.json');
  writeFileSync(`${file}.new`, JSON.stringify(record), { mode: 0o600 });
  renameSync(`${file}.new`, file);
}

/** Never gives the agent's own namespace, which a holder is in for its first moment. */
async function openNamespace(holder: ProcessIdentity): Promise<FileHandle | undefined> {
  if (!isAlive(holder)) return undefined;
  const namespace = await unlessMissing(open(`/proc/${holder.pid}/ns/net`, 'r'));
  if (!namespace) return undefined;
  const [theirs, ours] = await Promise.all([namespace.stat(), stat('/proc/self/ns/net')]);
  if (theirs.ino !== ours.ino && isAlive(holder)) return namespace;
  await namespace.close();
  return undefined;
}

interface Start<Ready> {
  readonly logFile: string;
  readonly fds: readonly number[];
  /** Called before anything else can happen, so that a crash of the agent leaves no unknown process. */
  remember(identity: ProcessIdentity): void;
  /** Polled until it gives something. */
  ready(identity: ProcessIdentity): Promise<Ready | undefined>;
}

async function start<Ready>(
  program: 'unshare' | 'nsenter',
  args: readonly string[],
  { logFile, fds, remember, ready }: Start<Ready>,
): Promise<Ready> {
  await rm(logFile, { force: true });
  // Appended to, so that it can be emptied under the running program.
  const log = await open(logFile, 'a', 0o600);
  let identity: ProcessIdentity | undefined;
  try {
    const child = spawnDetached(program, args, { account: ROOT, stderr: log.fd, fds });
    identity = child.pid === undefined ? undefined : identify(child.pid);
    if (identity) remember(identity);
    await once(child, 'spawn');
    const deadline = performance.now() + START_TIMEOUT_MS;
    while (identity && isAlive(identity) && performance.now() < deadline) {
      const result = await ready(identity);
      if (result !== undefined) return result;
      await sleep(POLL_MS);
    }
    throw new Error(summarize(await readFile(logFile, 'utf8')) || `${program} did not start its program.`);
  } catch (error) {
    if (identity) kill(identity);
    throw error;
  } finally {
    await log.close();
  }
}
