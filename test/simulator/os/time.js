// The timers and clocks of Node.js, on the kernel's time. Agents use them, as they take no `Clock`.
import { setMaxListeners } from 'node:events';
import timers from 'node:timers/promises';
import { inProcesses } from './kernel.js';

const LONGEST_DELAY_MS = 2 ** 31 - 1;

/** Node.js takes whatever is out of range for 1 ms. */
const delayOf = (delayMs) => (delayMs >= 1 && delayMs <= LONGEST_DELAY_MS ? Math.trunc(delayMs) : 1);

class Timer {
  cancel = () => undefined;
  #arm;

  constructor(process, delayMs, callback, repeats = false) {
    const fire = () => {
      if (repeats) this.refresh();
      callback();
    };
    this.#arm = () => process.after(delayMs, fire);
    this.refresh();
  }

  refresh() {
    this.cancel();
    this.cancel = this.#arm();
    return this;
  }

  ref() {
    return this;
  }

  unref() {
    return this;
  }
}

function sleep(process, delayMs, value, { signal } = {}) {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const abort = () => {
      cancel();
      reject(signal.reason);
    };
    const cancel = process.after(delayOf(delayMs), () => {
      signal?.removeEventListener('abort', abort);
      resolve(value);
    });
    signal?.addEventListener('abort', abort);
  });
}

function timeoutSignal(process, delayMs) {
  const controller = new AbortController();
  process.after(delayOf(delayMs), () => controller.abort(new DOMException('Timed out', 'TimeoutError')));
  return controller.signal;
}

/** Node.js keeps its own for as long as they have listeners, and with them all of a dead process. */
function anySignal(_process, signals) {
  const controller = new AbortController();
  for (const signal of signals) {
    setMaxListeners(0, signal);
    if (signal.aborted) controller.abort(signal.reason);
    else signal.addEventListener('abort', () => controller.abort(signal.reason));
  }
  return controller.signal;
}

/** The `Clock` that a control plane is given. */
export function clockOf(process) {
  return { now: () => process.kernel.now, after: (ms, callback) => process.after(delayOf(ms), callback) };
}

export function simulateTime() {
  const starter =
    (repeats) =>
    (process, callback, delayMs, ...args) =>
      new Timer(process, delayOf(delayMs), () => callback(...args), repeats);
  globalThis.setTimeout = inProcesses(setTimeout, starter(false));
  globalThis.setInterval = inProcesses(setInterval, starter(true));
  globalThis.setImmediate = inProcesses(setImmediate, (process, callback, ...args) => {
    return new Timer(process, 0, () => callback(...args));
  });
  for (const name of ['clearTimeout', 'clearInterval', 'clearImmediate']) {
    const clearReal = globalThis[name];
    globalThis[name] = (timer) => (timer instanceof Timer ? timer.cancel() : clearReal(timer));
  }
  timers.setTimeout = inProcesses(timers.setTimeout, sleep);
  timers.setImmediate = inProcesses(timers.setImmediate, (process, value) => process.run(() => value));
  AbortSignal.timeout = inProcesses(AbortSignal.timeout, timeoutSignal);
  AbortSignal.any = inProcesses(AbortSignal.any, anySignal);
  Date.now = inProcesses(Date.now, ({ kernel }) => kernel.now);
  performance.now = inProcesses(performance.now, ({ kernel }) => kernel.now);
}
