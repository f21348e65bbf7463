import { type Logger, pino, stdTimeFunctions } from 'pino';
import { logDestination } from './log-file.ts';

/** JSON lines on stderr, so that stdout carries only what a command has to say. */
export function openLog(level = 'info'): Logger {
  const formatters = { level: (label: string): object => ({ level: label }) };
  return pino({ level, base: null, timestamp: stdTimeFunctions.isoTime, formatters }, logDestination(2));
}

/** Aborts on SIGINT or SIGTERM. The same signal a second time ends the process at once. */
export function stopSignal(): AbortSignal {
  const controller = new AbortController();
  process.once('SIGINT', () => controller.abort());
  process.once('SIGTERM', () => controller.abort());
  return controller.signal;
}
