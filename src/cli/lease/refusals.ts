import { StartupError } from '../../platform/index.ts';
import { isRefusal, RefusedRequest } from '../client/http-client.ts';
import { type OutputFlags, print } from './output.ts';

/** Those that judge what was asked. For any other, the URL helps to find the fault. */
const VERDICTS = [400, 403, 409];

export function unlessMissing(error: unknown): undefined {
  if (isRefusal(error, 404)) return undefined;
  throw error;
}

/** For a request to a collection, which is missing only if its whole API is. */
export function explainNotServed(api: string): (error: unknown) => never {
  return (error) => {
    throw isRefusal(error, 404) ? new StartupError(`This cloud does not serve the ${api} API.`) : error;
  };
}

function earliestStartIn({ reply }: RefusedRequest): string | null {
  try {
    const { earliest_start: start } = JSON.parse(reply.text);
    return typeof start === 'string' ? start : null;
  } catch {
    return null;
  }
}

/** Ends the command in the server's own words, which with `--json` are its output too. */
export async function reportRefusal(error: unknown, flags: OutputFlags): Promise<never> {
  if (!(error instanceof RefusedRequest && VERDICTS.includes(error.reply.status))) throw error;
  const { reason } = error;
  const start = earliestStartIn(error);
  await print(flags, { error: reason, earliest_start: start }, []);
  const isUntold = start !== null && !reason.includes(start);
  throw new StartupError(isUntold ? `${reason} The earliest start is ${start}.` : reason);
}
