import { randomUUID } from 'node:crypto';
import { DONE, type Operations, type Transaction, type Workflow } from '../../platform/index.ts';
import { type Errand, syncSwitch } from './errands.ts';

const KIND = 'switch.sync';

interface State {
  /** Tells this operation from others on the switch. */
  readonly id: string;
}

/**
 * Each change stores an operation of its own, which takes no lock. They meet here: one talks to the switch, at most
 * one waits to try again, and the rest end, as either of those is stored too and works from the current state.
 */
class Turns {
  readonly #name: string;
  readonly #errands: readonly Errand[];
  #isTalking = false;
  #hasNews = false;
  #retrier: string | undefined;

  constructor(name: string, errands: readonly Errand[]) {
    this.#name = name;
    this.#errands = errands;
  }

  /** Throws if this operation is the one to try again. */
  async take(id: string, signal: AbortSignal): Promise<void> {
    if (this.#retrier === id) this.#retrier = undefined;
    this.#hasNews = true;
    if (this.#isTalking) return;

    this.#isTalking = true;
    let failure: unknown;
    while (this.#hasNews) {
      this.#hasNews = false;
      failure = await syncSwitch(this.#name, this.#errands, signal).catch((error: unknown) => error);
    }
    this.#isTalking = false;
    if (failure === undefined || this.#retrier !== undefined) return;
    this.#retrier = id;
    throw failure;
  }
}

/** Its subject is a switch's name. One that has left the plan has nothing to do. */
export function syncWorkflow(keepers: ReadonlyMap<string, readonly Errand[]>): Workflow<State> {
  const turns = new Map([...keepers].map(([name, errands]) => [name, new Turns(name, errands)]));
  return {
    kind: KIND,
    firstStep: 'push',
    steps: {
      async push({ subject, state, signal }) {
        await turns.get(subject)?.take(state.id, signal);
        return async () => DONE;
      },
    },
  };
}

export function requestSync(operations: Operations, tx: Transaction, switchName: string): Promise<void> {
  return operations.enqueue(tx, KIND, switchName, { id: randomUUID() } satisfies State);
}
