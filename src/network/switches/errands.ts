import { messageOf } from '../../platform/index.ts';
import { SwitchRefusal } from './drivers/driver.ts';

const LONGEST_ERROR = 300;

/** A switch's words go to logs, agents and terminals. */
export function oneLine(error: unknown): string {
  const printable = messageOf(error).replace(/[^!-~]+/g, ' ');
  return printable.trim().slice(0, LONGEST_ERROR);
}

/** Some of a switch's ports, which are brought in step together. */
export interface Errand {
  /** The ports that need a call to the switch. Each batch is finished before the next. */
  dueBatches(): Promise<string[][]>;
  push(ports: readonly string[], signal: AbortSignal): Promise<void>;
  recordError(ports: readonly string[], error: string): Promise<void>;
}

/** Halves a batch that is refused, so that one bad port holds up no other. Returns the refusals. */
async function pushApart(errand: Errand, ports: readonly string[], signal: AbortSignal): Promise<string[]> {
  try {
    if (ports.length > 0) await errand.push(ports, signal);
    return [];
  } catch (error) {
    if (!(error instanceof SwitchRefusal)) throw error;
    if (ports.length === 1) {
      await errand.recordError(ports, oneLine(error));
      return [`port ${ports[0]}: ${oneLine(error)}`];
    }
    const half = Math.ceil(ports.length / 2);
    const first = await pushApart(errand, ports.slice(0, half), signal);
    return [...first, ...(await pushApart(errand, ports.slice(half), signal))];
  }
}

/** Does what can be done, and throws if anything is left. Calls for one switch must not overlap. */
export async function syncSwitch(
  name: string,
  errands: readonly Errand[],
  signal: AbortSignal,
): Promise<void> {
  const refusals: string[] = [];
  try {
    for (const errand of errands) {
      for (const ports of await errand.dueBatches())
        refusals.push(...(await pushApart(errand, ports, signal)));
    }
  } catch (error) {
    signal.throwIfAborted();
    for (const errand of errands)
      await errand.recordError((await errand.dueBatches()).flat(), oneLine(error));
    throw new Error(`Switch ${name}: ${oneLine(error)}`);
  }
  if (refusals.length > 0) throw new Error(`Switch ${name}, ${refusals.join('; ')}`);
}
