import type { Transaction } from '../db/database.ts';

export type Outcome<State> =
  | { readonly next: string; readonly state: State }
  | { readonly end: 'done' }
  | { readonly end: 'failed'; readonly reason: string };

export const DONE = { end: 'done' } as const;

export interface StepContext<State> {
  /** The id of what the operation is about. */
  readonly subject: string;
  readonly state: State;
  /** Aborts when the operation is cancelled or the process is stopping. */
  readonly signal: AbortSignal;
}

/** Writes down what a step did. It commits together with the operation's progress, or not at all. */
export type Recorder<State> = (tx: Transaction) => Promise<Outcome<State>>;

/**
 * Does the outside work, then returns how to record it. A crash can come between the two, so the work
 * must be safe to repeat. A step that throws is tried again later; a failure for good is an outcome,
 * usually the step that undoes this one.
 */
export type Step<State> = (context: StepContext<State>) => Promise<Recorder<State>>;

/** Kinds, step names and the state's JSON are stored, so later releases must still understand them. */
export interface Workflow<State> {
  readonly kind: string;
  readonly firstStep: string;
  readonly steps: Readonly<Record<string, Step<State>>>;
  /** What to record instead when a recorder refuses with a 4xx, which rolls it back. Without it, the step is repeated. */
  readonly refused?: (context: StepContext<State>, reason: string) => Recorder<State>;
}
