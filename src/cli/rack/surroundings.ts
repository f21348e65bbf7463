import type { AdminCall } from '../client/berth-client.ts';
import { printable } from '../text.ts';

const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** What differs between an import by the command and one by the control plane. */
export interface Surroundings {
  logIn(): Promise<AdminCall>;
  say(...lines: readonly string[]): void;
  complain(...lines: readonly string[]): void;
  uninterrupted(work: () => Promise<void>): Promise<void>;
}

/** A signal that comes meanwhile takes effect afterwards. */
async function uninterrupted(work: () => Promise<void>): Promise<void> {
  let received: NodeJS.Signals | undefined;
  const hold = (signal: NodeJS.Signals): void => {
    received = signal;
  };
  for (const signal of STOP_SIGNALS) process.on(signal, hold);
  try {
    await work();
  } finally {
    for (const signal of STOP_SIGNALS) process.off(signal, hold);
    if (received) process.kill(process.pid, received);
  }
}

export function terminal(logIn: () => Promise<AdminCall>): Surroundings {
  return {
    logIn,
    say(...lines) {
      for (const line of lines) console.log(printable(line));
    },
    complain(...lines) {
      for (const line of lines) console.error(line);
    },
    uninterrupted,
  };
}
