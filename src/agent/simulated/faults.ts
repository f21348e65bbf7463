import { setMaxListeners } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';

export const SIMULATED_ACTIONS = [
  'create',
  'start',
  'stop',
  'destroy',
  'pause',
  'suspend',
  'signal',
  'rebuild',
  'rescue',
  'snapshot',
  'plug',
  'resize',
  'confirm',
  'revert',
  'send',
  'receive',
  'proceed',
  'clean',
] as const;
export type SimulatedAction = (typeof SIMULATED_ACTIONS)[number];

/** How simulated hardware has been told to misbehave. */
export class StagedFaults {
  delayMs: number;
  failing: ReadonlySet<SimulatedAction> = new Set();
  /** Each of these waits until `stall` leaves it out, or it is interrupted. */
  #stalling: ReadonlySet<SimulatedAction> = new Set();
  readonly #stalled = new Set<{ action: SimulatedAction; release: () => void }>();
  readonly #hurry = new AbortController();

  constructor(delayMs: number) {
    this.delayMs = delayMs;
    setMaxListeners(0, this.#hurry.signal);
  }

  get stalling(): ReadonlySet<SimulatedAction> {
    return this.#stalling;
  }

  /** The actions that are waiting now. */
  get stalled(): SimulatedAction[] {
    return [...this.#stalled].map(({ action }) => action);
  }

  stall(actions: Iterable<SimulatedAction>): void {
    this.#stalling = new Set(actions);
    for (const { action, release } of this.#stalled) {
      if (!this.#stalling.has(action)) release();
    }
  }

  /** Ends every stall and delay for good, as some actions cannot be interrupted and a stop waits for them. */
  hurry(): void {
    this.#hurry.abort();
    this.stall([]);
  }

  protected async act(
    action: SimulatedAction,
    signal: AbortSignal | undefined,
    delayMs = this.delayMs,
  ): Promise<void> {
    if (this.#stalling.has(action)) await this.#untilReleased(action, signal);
    if (delayMs > 0) await this.#takeTime(delayMs, signal);
    if (this.failing.has(action)) throw new Error(`The simulated host was told to fail every ${action}.`);
  }

  async #takeTime(delayMs: number, signal: AbortSignal | undefined): Promise<void> {
    if (signal) return delay(delayMs, undefined, { signal });
    await delay(delayMs, undefined, { signal: this.#hurry.signal }).catch(() => undefined);
  }

  async #untilReleased(action: SimulatedAction, signal: AbortSignal | undefined): Promise<void> {
    signal?.throwIfAborted();
    await new Promise<void>((resolve) => {
      const release = (): void => {
        this.#stalled.delete(entry);
        signal?.removeEventListener('abort', release);
        resolve();
      };
      const entry = { action, release };
      this.#stalled.add(entry);
      signal?.addEventListener('abort', release);
    });
    signal?.throwIfAborted();
  }
}
