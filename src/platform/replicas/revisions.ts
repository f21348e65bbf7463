import type { Database, Reader } from '../db/database.ts';
import { NeedsLead, type Replica, type Topic } from './replica.ts';

/** It comes last in its transaction, and in one order, so that these rows cause no deadlock. */
export async function raiseRevisions(tx: Reader, topics: ReadonlySet<Topic>): Promise<void> {
  for (const topic of [...topics].sort()) {
    await tx.run(
      'insert into revisions values (?, 1) on conflict (topic) do update set number = revisions.number + 1',
      [topic],
    );
  }
}

/** Keeps a follower's memory as new as the database. The topics change seldom, so each is read again whole. */
export class Follower implements Replica {
  readonly leads = false;
  readonly #db: Database;
  readonly #reloads = new Map<Topic, (reader: Reader) => Promise<void>>();
  readonly #seen = new Map<Topic, number>();
  #running: Promise<unknown> = Promise.resolve();
  #next: Promise<void> | undefined;

  constructor(db: Database) {
    this.#db = db;
  }

  confirmLead(): Promise<void> {
    return Promise.reject(new NeedsLead());
  }

  follow(topic: Topic, reload: (reader: Reader) => Promise<void>): void {
    this.#reloads.set(topic, reload);
  }

  /** A look that has begun may miss what the caller knows of, so callers share the next one. */
  catchUp(): Promise<void> {
    this.#next ??= this.#running.then(() => {
      this.#next = undefined;
      return this.#db.read((reader) => this.#reloadChanged(reader));
    });
    this.#running = this.#next.catch(() => undefined);
    return this.#next;
  }

  async #reloadChanged(reader: Reader): Promise<void> {
    const rows = await reader.run<{ topic: Topic; number: number }>(
      'select topic, number from revisions',
      [],
    );
    for (const [topic, reload] of this.#reloads) {
      const number = rows.find((row) => row.topic === topic)?.number ?? 0;
      if (number === this.#seen.get(topic)) continue;
      await reload(reader);
      this.#seen.set(topic, number);
    }
  }
}
