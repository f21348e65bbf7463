import type { Transaction } from './db/database.ts';

type Handler<Event> = (tx: Transaction, event: Event) => Promise<void>;

/** How a lower module tells a higher one. Handlers join the transaction, and refuse by throwing. */
export class Hook<Event> {
  readonly #handlers: Handler<Event>[] = [];

  register(handler: Handler<Event>): void {
    this.#handlers.push(handler);
  }

  async run(tx: Transaction, event: Event): Promise<void> {
    for (const handler of this.#handlers) await handler(tx, event);
  }
}
