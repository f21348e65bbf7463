import { LongJson, type Microversion, retryLater, type TimeSlices } from '../../platform/index.ts';
import type { Search } from '../search/search.ts';
import { tooMuchWork } from '../search/work.ts';
import { RequestWriter } from './request-writer.ts';
import { Summaries } from './summaries.ts';

const MIB = 2 ** 20;
const LARGEST_ANSWER_MIB = 128;
const ALL_PAUSED_ANSWERS_MIB = 256;

/** The size of the answers that are waiting for their next time slice. */
let pausedLength = 0;

async function pause(slices: TimeSlices, length: number): Promise<void> {
  if (length > MIB && pausedLength + length > ALL_PAUSED_ANSWERS_MIB * MIB) {
    throw retryLater(
      503,
      'Too many large answers are being written. Ask with a lower limit, or try again.',
      5,
    );
  }
  pausedLength += length;
  try {
    await slices.next();
  } finally {
    pausedLength -= length;
  }
}

/** Takes up to `limit` candidates and writes the answer, pausing so that other requests are served meanwhile. */
export async function writeAnswer(
  search: Search,
  limit: number,
  version: Microversion,
  slices: TimeSlices,
): Promise<LongJson> {
  const requests = new RequestWriter(search.slots, version);
  const summaries = new Summaries(search.slots, version);
  // It holds only numbers, UUIDs, and names that have passed a pattern.
  const json = new LongJson('ascii');

  json.write('{"allocation_requests":[');
  for (let count = 0; count < limit && !search.isExhausted; ) {
    if (slices.isOver()) await pause(slices, json.length + summaries.length);
    const candidate = search.step();
    if (!candidate) continue;
    if (count++ > 0) json.write(',');
    json.write(requests.jsonOf(candidate));
    summaries.add(candidate);
    if (json.length + summaries.length > LARGEST_ANSWER_MIB * MIB) {
      throw tooMuchWork(`its answer is larger than ${LARGEST_ANSWER_MIB} MiB`);
    }
  }

  json.write('],"provider_summaries":{');
  for (const [at, entry] of summaries.entries.entries()) {
    if (at % 64 === 63 && slices.isOver()) await pause(slices, json.length);
    if (at > 0) json.write(',');
    json.write(entry);
  }
  json.write('}}');
  return json;
}
