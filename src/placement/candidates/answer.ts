import { LongJson, type Microversion, TimeSlices } from '../../platform/index.ts';
import type { Search } from '../search/search.ts';
import { tooMuchWork } from '../search/work.ts';
import { RequestWriter } from './request-writer.ts';
import { Summaries } from './summaries.ts';

const LARGEST_ANSWER_MIB = 128;

/** Takes up to `limit` candidates and writes the answer, pausing so that other requests are served meanwhile. */
export async function writeAnswer(search: Search, limit: number, version: Microversion): Promise<LongJson> {
  const slices = new TimeSlices();
  const requests = new RequestWriter(search.slots, version);
  const summaries = new Summaries(search.slots, version);
  // It holds only numbers, UUIDs, and names that have passed a pattern.
  const json = new LongJson('ascii');

  json.write('{"allocation_requests":[');
  for (let count = 0; count < limit && !search.isExhausted; ) {
    if (slices.isOver()) await slices.next();
    const candidate = search.step();
    if (!candidate) continue;
    if (count++ > 0) json.write(',');
    json.write(requests.jsonOf(candidate));
    summaries.add(candidate);
    if (json.length + summaries.length > LARGEST_ANSWER_MIB * 2 ** 20) {
      throw tooMuchWork(`its answer is larger than ${LARGEST_ANSWER_MIB} MiB`);
    }
  }

  json.write('],"provider_summaries":{');
  for (const [at, entry] of summaries.entries.entries()) {
    if (at % 64 === 63 && slices.isOver()) await slices.next();
    if (at > 0) json.write(',');
    json.write(entry);
  }
  json.write('}}');
  return json;
}
