import { reasonOf } from '../supervisor.ts';

/** The first thing that went wrong with each segment or port, by id. */
export class Faults extends Map<string, string> {
  note(id: string, error: unknown): void {
    if (!this.has(id)) this.set(id, reasonOf(error));
  }

  /** Gives undefined if the work throws. */
  attempt<Result>(id: string, work: () => Result): Result | undefined {
    try {
      return work();
    } catch (error) {
      this.note(id, error);
      return undefined;
    }
  }
}
