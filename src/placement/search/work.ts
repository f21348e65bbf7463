import { type ApiError, badRequest } from '../../platform/index.ts';
import { CODES } from '../errors.ts';

/** A step is about one look at one provider for one group. */
const WORK_LIMIT = 20_000_000;
/** The most that may be done without a chance to pause. */
export const LONGEST_STRIDE = 250_000;

export function tooMuchWork(reason: string): ApiError {
  const advice = 'Ask for fewer candidates or fewer groups, or name one tree.';
  return badRequest(`The query outran Berth's work limit: ${reason}. ${advice}`, CODES.workLimit);
}

/** Counts the steps that one query spends on combining providers. */
export class Work {
  #steps = 0;
  #charged = 0;
  #isFree = false;

  get steps(): number {
    return this.#steps;
  }

  /** Those that count against the limit. */
  get charged(): number {
    return this.#charged;
  }

  spend(steps: number): void {
    this.#steps += steps;
    if (this.#isFree) return;
    this.#charged += steps;
    if (this.#charged > WORK_LIMIT) throw tooMuchWork(`it needs more than ${WORK_LIMIT} steps`);
  }

  freeOfCharge<Result>(task: () => Result): Result {
    this.#isFree = true;
    const result = task();
    this.#isFree = false;
    return result;
  }
}
