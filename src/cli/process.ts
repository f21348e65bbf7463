import { guardedLog, type Logger } from '../platform/index.ts';
import { logDestination } from './log-file.ts';

/** JSON lines on stderr, so that stdout carries only what a command has to say. */
export function openLog(level = 'info'): Logger {
  return guardedLog(level, logDestination(2));
}

/** Node.js would print all that hangs on the error, past the log's guard against secrets. */
export function logUncaughtErrors(): void {
  process.once('uncaughtException', (err) => {
    openLog().fatal({ err }, 'Stopping on an unexpected error');
    process.exit(1);
  });
}

/** Aborts on SIGINT or SIGTERM. The same signal a second time ends the process at once. */
export function stopSignal(): AbortSignal {
  const controller = new AbortController();
  process.once('SIGINT', () => controller.abort());
  process.once('SIGTERM', () => controller.abort());
  return controller.signal;
}

/** For output before an error, which ends the process and would cut off what a pipe has not yet taken. */
export function printWhole(text: string): Promise<unknown> {
  return new Promise((resolve) => process.stdout.write(text, resolve));
}
