import { check, latencies, MAX_REQUESTS, repeat } from '../tasks.js';

const QUERY_CLIENTS = 4;
const MAX_LATENCY_SAMPLES = 200;

const suppliers = (candidate) => Object.keys(candidate.allocations);
const identity = ({ mappings }) => JSON.stringify(Object.entries(mappings).sort());

/**
 * A case that measures GET /allocation_candidates. `query(i)` varies with i, without changing what fits, so
 * that replaying a stored answer does not help. `matches` is how many candidates the data implies, and
 * `isValid(candidate, i)` judges one of them. A `heavy` case is only ever sent by one client at a time.
 */
export function candidateCase({ name, providers, query, limit, matches, isValid, heavy = false }) {
  const ours = new Set(providers.map((node) => node.uuid));
  const get = (client, i) => client.expectSuccess('GET', `/allocation_candidates?${query(i)}&limit=${limit}`);

  function verify(reply, i) {
    const { allocation_requests: all, provider_summaries: summaries } = JSON.parse(reply.body);
    const own = all.filter((candidate) => suppliers(candidate).every((uuid) => ours.has(uuid)));
    const expected = Math.min(limit, matches + all.length - own.length);
    const allValid = own.every((candidate) => isValid(candidate, i));
    const allSummarised = all.flatMap(suppliers).every((uuid) => summaries[uuid]);
    check(all.length === expected, `${all.length} candidates, expected ${expected}`);
    check(allValid, 'a candidate does not satisfy the request');
    check(new Set(own.map(identity)).size === own.length, 'duplicate candidates');
    check(allSummarised, 'a provider summary is missing');
    return { count: all.length, foreignData: own.length < all.length };
  }

  async function run(client, { seconds }) {
    let sent = QUERY_CLIENTS;
    if (!heavy) await repeat({ count: sent, clients: QUERY_CLIENTS }, (i) => get(client, i));

    const ms = [];
    let answer;
    await repeat({ count: MAX_LATENCY_SAMPLES, clients: 1, seconds }, async (i) => {
      const reply = await get(client, sent + i);
      ms.push(reply.ms);
      answer = verify(reply, sent + i);
    });
    sent += ms.length;

    const crowd = { count: MAX_REQUESTS, clients: QUERY_CLIENTS, seconds };
    const perSecond = heavy ? undefined : await repeat(crowd, (i) => get(client, sent + i));
    return { ...latencies(ms), perSecond, ...answer, note: `${answer.count} candidates` };
  }

  return { name, run };
}
