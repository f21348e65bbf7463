import type { Route } from '../platform/index.ts';

export type Extension = readonly [alias: string, name: string, description: string];

/** A part of the API. Clients decide what to send by its extensions, so it lists only what works. */
export interface Feature {
  readonly routes: readonly Route[];
  readonly extensions: readonly Extension[];
  /** Ends its work in the background. */
  stop?(): Promise<void>;
}
