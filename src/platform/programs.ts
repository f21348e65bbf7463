import { execFile } from 'node:child_process';

const LARGEST_OUTPUT_BYTES = 8 * 1024 * 1024;

export interface Ending {
  readonly status: number;
  readonly stdout: string;
  readonly stderr: string;
}

interface Options {
  readonly timeoutSeconds: number;
  readonly signal: AbortSignal;
  readonly environment?: NodeJS.ProcessEnv;
  readonly input?: string;
  /** For input that itself ends the program. */
  readonly keepsInputOpen?: boolean;
}

/** Berth's own environment may hold passwords, and messages are read in English. */
export function bareEnvironment(added: NodeJS.ProcessEnv = {}): NodeJS.ProcessEnv {
  return { PATH: process.env.PATH, LC_ALL: 'C', ...added };
}

/** Runs a program to its end, whatever its status. It throws if the program cannot start, or takes too long. */
export function runProgram(program: string, args: readonly string[], options: Options): Promise<Ending> {
  const { timeoutSeconds, signal, input = '', keepsInputOpen } = options;
  const limits = {
    timeout: timeoutSeconds * 1000,
    maxBuffer: LARGEST_OUTPUT_BYTES,
    killSignal: 'SIGKILL',
  } as const;
  const env = bareEnvironment(options.environment);
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const child = execFile(program, args, { ...limits, env }, (error, stdout, stderr) => {
      signal.removeEventListener('abort', kill);
      const status = error ? error.code : 0;
      if (signal.aborted) reject(signal.reason);
      else if (typeof status === 'number') resolve({ status, stdout, stderr });
      else if (status === 'ENOENT') reject(new Error(`${program} is not installed beside the control plane`));
      else if (error?.killed) reject(new Error(`${program} had no answer within ${timeoutSeconds} s`));
      else reject(new Error(`${program} failed: ${status ?? error?.signal}`));
    });
    const kill = (): boolean => child.kill('SIGKILL');
    signal.addEventListener('abort', kill);
    // A program that ends without reading its input says why through its status.
    child.stdin?.on('error', () => undefined).write(input);
    if (!keepsInputOpen) child.stdin?.end();
  });
}
