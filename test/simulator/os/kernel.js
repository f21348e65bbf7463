// Runs several imaginary processes in this one, a task at a time, on a clock that only moves between tasks.

const realSetImmediate = globalThis.setImmediate;
const MOST_TASKS_IN_AN_INSTANT = 100_000;
const TASKS_PER_TURN = 32;

let running;

/** The process whose code runs now, or nothing for the simulator's own code. */
export const currentProcess = () => running;

/** A function that does `simulated(process, ...args)` inside a process, and `real(...args)` outside. */
export function inProcesses(real, simulated) {
  function either(...args) {
    return running ? simulated.call(this, running, ...args) : real.apply(this, args);
  }
  // Keeps `promisify.custom` and the like.
  return Object.setPrototypeOf(either, real);
}

class Process {
  isAlive = true;
  /** As under SIGSTOP, nothing of it runs before this instant. */
  frozenUntil = 0;
  /** It is killed once it has run this many more tasks. */
  fuse = Number.POSITIVE_INFINITY;
  /** What the system closes when it dies. */
  resources = new Set();

  constructor(kernel, name, fields) {
    Object.assign(this, { kernel, name }, fields);
  }

  /** Returns a function that cancels the task. */
  after(delayMs, work) {
    return this.kernel.schedule(this, delayMs, work);
  }

  /** Starts `work` as a task, and gives its result. */
  run(work) {
    return new Promise((resolve) => this.after(0, () => resolve(work())));
  }

  /** As `kill -9`: no handler, `finally` or timer of it ever runs again. */
  kill() {
    if (!this.isAlive) return;
    this.isAlive = false;
    for (const resource of this.resources) resource.release();
    this.resources.clear();
    this.onDeath?.();
  }
}

export class Kernel {
  /** The next task is last. Those of one instant run in the order in which they were made. */
  #tasks = [];
  #tasksInThisInstant = 0;
  #failure;

  /** `entropy` is the `Random` behind every id, secret and jitter of the processes. */
  constructor(now, entropy) {
    this.now = now;
    this.entropy = entropy;
  }

  spawn(name, fields = {}) {
    return new Process(this, name, fields);
  }

  /** Makes the run that is under way throw. The first failure counts. */
  fail(error) {
    this.#failure ??= error;
  }

  schedule(process, delayMs, work) {
    const task = { process, at: this.now + delayMs, work };
    this.#insert(task);
    return () => {
      const position = this.#tasks.lastIndexOf(task);
      if (position >= 0) this.#tasks.splice(position, 1);
    };
  }

  /** Runs all that falls due in that time, or until `isDone`. Tells whether it is. */
  async run(durationMs, isDone = () => false) {
    const deadline = this.now + durationMs;
    const isOver = () => this.#failure || isDone() || !(this.#tasks.at(-1)?.at <= deadline);
    while (!isOver()) await this.#runSome(isOver);
    if (this.#failure) throw this.#failure;
    if (isDone()) return true;
    this.#moveTo(deadline);
    return false;
  }

  /** Runs until the promise settles. */
  async until(what, promise, limitMs) {
    let isSettled = false;
    const settle = () => {
      isSettled = true;
    };
    promise.then(settle, settle);
    if (await this.run(limitMs, () => isSettled)) return promise;
    throw new Error(`${what} did not end within ${limitMs / 1000} s.`);
  }

  /** Node.js empties its queues of ticks and promises after each immediate, so all that a task sets off is its own. */
  #runSome(isOver) {
    const next = () => {
      this.#endTask();
      if (!isOver()) this.#beginTask();
    };
    for (let count = 0; count < TASKS_PER_TURN; count++) realSetImmediate(next);
    return new Promise((resolve) => realSetImmediate(() => resolve(this.#endTask())));
  }

  #beginTask() {
    const task = this.#tasks.pop();
    const { process } = task;
    if (!process.isAlive) return;
    this.#moveTo(task.at);
    if (process.frozenUntil > this.now) {
      task.at = process.frozenUntil;
      return this.#insert(task);
    }
    if (++this.#tasksInThisInstant > MOST_TASKS_IN_AN_INSTANT) {
      return this.fail(new Error(`${process.name} is busy for ever, while no time passes.`));
    }
    running = process;
    task.work();
  }

  #endTask() {
    const process = running;
    running = undefined;
    if (process && --process.fuse <= 0) process.kill();
  }

  #moveTo(instant) {
    if (instant > this.now) this.#tasksInThisInstant = 0;
    this.now = instant;
  }

  #insert(task) {
    let position = this.#tasks.length;
    while (position > 0 && this.#tasks[position - 1].at <= task.at) position--;
    this.#tasks.splice(position, 0, task);
  }
}
