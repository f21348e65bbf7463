import { spawn } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';

export const BERTH = fileURLToPath(new URL('../../bin/berth.js', import.meta.url));
export const PASSWORD = 'admin-password';

/** One `berth serve` after another on the same data. */
export class Service {
  /** Set while a process is healthy, and a new object for each. */
  life;
  #args;
  #env;
  #onFault;
  #events = new EventEmitter().setMaxListeners(0);
  #process;
  #earlierUptimeMs = 0;

  constructor({ dataDir, database, simulate }, onFault) {
    this.#args = [BERTH, 'serve', '--listen', '127.0.0.1:0', '--data-dir', dataDir, '--simulate', simulate];
    // No other BERTH_ variable gets through, so that a trial never opens a real database.
    this.#env = { BERTH_ADMIN_PASSWORD: PASSWORD, BERTH_DATABASE: database ?? '' };
    this.#onFault = onFault;
  }

  /** A clock that runs only while a process is healthy. */
  get uptimeMs() {
    return this.#earlierUptimeMs + (this.life ? performance.now() - this.life.since : 0);
  }

  /** Gives the time until it was healthy, or nothing if it ended first. */
  async start() {
    const began = performance.now();
    const child = spawn(process.execPath, this.#args, { env: this.#env, stdio: ['ignore', 'pipe', 'pipe'] });
    const running = { child, ended: once(child, 'close'), isKilled: false };
    this.#process = running;
    void running.ended.then(
      ([status]) => running.isKilled || this.#onFault(`berth serve ended with ${status}`),
    );
    createInterface({ input: child.stderr }).on('line', (line) => {
      if (!/^\{"level":"(info|warn)"/.test(line)) this.#onFault(`berth serve logged: ${line}`);
    });

    for await (const line of createInterface({ input: child.stdout })) {
      const [, origin] = /serving on (\S+)$/.exec(line) ?? [];
      if (!origin) continue;
      const health = await fetch(`${origin}/healthz`).catch(() => undefined);
      if (running.isKilled) return undefined;
      if (health?.status !== 200) throw new Error(`/healthz answered ${health?.status} after the start`);
      this.life = { origin, since: performance.now() };
      this.#events.emit('healthy');
      return this.life.since - began;
    }
    return undefined;
  }

  async kill() {
    this.#earlierUptimeMs = this.uptimeMs;
    this.life = undefined;
    this.#process.isKilled = true;
    this.#process.child.kill('SIGKILL');
    await this.#process.ended;
  }

  async untilHealthy(signal) {
    while (!this.life) await once(this.#events, 'healthy', { signal });
    return this.life;
  }
}
