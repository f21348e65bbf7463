import { fileURLToPath } from 'node:url';
import { killChild } from './lab.js';

const PROGRAM = fileURLToPath(new URL('driver-process.js', import.meta.url));

/** The test's end of driver-process.js. */
export class RemoteDriver {
  /** The ids that the driver's watcher has heard. */
  changes = [];
  /** The port reports that its network's watcher has heard. */
  reports = [];
  #child;
  #calls = [];

  constructor(namespace, env) {
    this.#child = namespace.spawn([process.execPath, PROGRAM], { ipc: true, env });
    this.#child.on('message', ({ changed, reports, id, result, failure }) => {
      if (changed) this.changes.push(changed);
      else if (reports) this.reports.push(...reports);
      else if (failure) this.#calls[id].reject(new Error(failure));
      else this.#calls[id].resolve(result);
    });
    this.#child.on('exit', () => {
      for (const call of this.#calls) call.reject(new Error(`The driver ended: ${this.#child.output}`));
    });
  }

  call(method, ...args) {
    return this.#send({ method, args });
  }

  /** Sends a change to the network state, and waits until it has been dealt with. Sequence 0 is a snapshot. */
  async change(changes, sequence = 1) {
    await this.call('network.update', { sequence, changes });
    await this.call('network.reconcile');
  }

  callAndAbort(abortAfterMs, method, ...args) {
    return this.#send({ method, args, abortAfterMs });
  }

  kill() {
    return killChild(this.#child);
  }

  #send(message) {
    return new Promise((resolve, reject) => {
      this.#child.send({ ...message, id: this.#calls.push({ resolve, reject }) - 1 });
    });
  }
}
