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

  constructor(delayMs: number) {
    this.delayMs = delayMs;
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

  protected async act(
    action: SimulatedAction,
    signal: AbortSignal | undefined,
    delayMs = this.delayMs,
  ): Promise<void> {
    if (this.#stalling.has(action)) await this.#untilReleased(action, signal);
    if (delayMs > 0) await delay(delayMs, undefined, { signal });
    if (this.failing.has(action)) throw new Error(`The simulated host was told to fail every ${action}.`);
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
