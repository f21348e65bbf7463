import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { Duplex } from 'node:stream';
import { bareEnvironment } from '../../../platform/index.ts';
import { ignoreRefusal } from '../bmc.ts';
import { failureOf } from './failures.ts';
import { invocationOf, ipmitool } from './ipmitool.ts';
import type { IpmiSettings } from './settings.ts';

const BANNER = Buffer.from('[SOL Session operational.  Use ~? for help]\n');
/**
 * The banner stays in ipmitool's buffer until the machine prints something. What shows at once that the session is
 * up is its complaint that its input is no terminal.
 */
const SIGN_OF_SESSION = 'tcgetattr';
const KEPT_COMPLAINT_LENGTH = 4096;
const GOODBYE_MS = 3000;

/** ipmitool takes a tilde at the start of a line for a command to itself, and two for a tilde. */
function tildeDoubler(): (typed: Buffer) => Buffer {
  let previous = '\n';
  return (typed) => {
    const text = previous + typed.toString('latin1');
    previous = text.slice(-1);
    return Buffer.from(text.replace(/([\r\n])~/g, '$1~~').slice(1), 'latin1');
  };
}

/** The bytes of the machine's serial port, and nothing of ipmitool's own. */
class SerialPort extends Duplex {
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #escape = tildeDoubler();

  constructor(child: ChildProcessWithoutNullStreams) {
    super();
    this.#child = child;
    let isFirst = true;
    child.stdout.on('data', (chunk: Buffer) => {
      const hasBanner = isFirst && chunk.subarray(0, BANNER.length).equals(BANNER);
      isFirst = false;
      if (!this.destroyed && !this.push(chunk.subarray(hasBanner ? BANNER.length : 0))) child.stdout.pause();
    });
    child.stdin.on('error', () => this.destroy());
    child.once('close', () => this.destroy());
  }

  override _read(): void {
    this.#child.stdout.resume();
  }

  override _write(chunk: Buffer, _encoding: string, done: () => void): void {
    this.#child.stdin.write(this.#escape(chunk), () => done());
  }

  /** At the end of its input ipmitool frees the session. `close` waits for that, so that it cannot end the next one. */
  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    const child = this.#child;
    if (child.exitCode !== null || child.signalCode !== null) {
      done(error);
      return;
    }
    const timer = setTimeout(() => child.kill('SIGKILL'), GOODBYE_MS);
    child.once('exit', () => {
      clearTimeout(timer);
      done(error);
    });
    child.stdout.resume();
    child.stdin.end();
  }
}

/** A BMC has one such session, so any other is ended first. The caller has the BMC's turn. */
export async function openSerialOverLan(settings: IpmiSettings, signal: AbortSignal): Promise<Duplex> {
  await ipmitool(settings, ['sol', 'deactivate'], signal).catch(ignoreRefusal);
  signal.throwIfAborted();
  const { args, environment } = invocationOf(settings, ['sol', 'activate']);
  const child = spawn('ipmitool', args, { env: bareEnvironment(environment) });
  const kill = (): boolean => child.kill('SIGKILL');
  signal.addEventListener('abort', kill);
  try {
    await new Promise<void>((resolve, reject) => {
      let complaint = '';
      child.on('error', reject);
      child.once('close', () => reject(failureOf(settings, complaint)));
      child.stderr.on('data', (chunk: Buffer) => {
        complaint = (complaint + chunk).slice(-KEPT_COMPLAINT_LENGTH);
        if (complaint.includes(SIGN_OF_SESSION)) resolve();
      });
    });
  } finally {
    signal.removeEventListener('abort', kill);
  }
  return new SerialPort(child);
}
