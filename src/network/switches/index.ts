import type { Reader } from '../../platform/index.ts';
import type { NetworkContext } from '../context.ts';
import type { Feature } from '../feature.ts';
import type { SegmentRow } from '../segments/store.ts';

/** The switches, and which of their ports each host is cabled to. */
export type SwitchPlan = Record<string, never>;

export interface Switches extends Feature {
  /** Catches up with a plan that has changed since the last start. */
  start(): Promise<void>;
  /** Why the host's switch port does not carry the segment yet, or nothing if it does or is not Berth's to set. */
  obstacle(reader: Reader, host: string, segment: SegmentRow): Promise<string | undefined>;
}

export function switches(_net: NetworkContext, _plan: SwitchPlan | undefined): Switches {
  return { routes: [], extensions: [], start: async () => undefined, obstacle: async () => undefined };
}
