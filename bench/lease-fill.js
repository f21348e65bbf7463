// Enrols the nodes and crowds their calendar, through the API.
import { book } from './lease-api.js';
import { classesOf, DAY, drawRequest, meanWork, propertiesOf, STEP } from './lease-demand.js';
import { forEach, range } from './tasks.js';

/** Requests that arrive together share a sync to disk. */
const CLIENTS = 16;

export function enrol(client, nodes) {
  const hosts = classesOf(nodes).map((hardware, index) => ({
    name: `n${index + 1}`,
    ...propertiesOf(hardware),
  }));
  return forEach(hosts, (host) => client.json('POST', '/reservation/v1/os-hosts', host), CLIENTS);
}

/** The time in which the leases start: as long as makes them ask for `demand` of the nodes' time. */
export function periodFor({ nodes, leases, demand }) {
  // No lease may start while the benchmark runs.
  const start = (Math.ceil(Date.now() / DAY) + 1) * DAY;
  return { start, length: Math.ceil((leases * meanWork(nodes)) / (nodes * demand) / STEP) * STEP };
}

/** In the order in which their owners would have asked. */
export function drawLeases(dice, { nodes, leases }, period) {
  const requests = range(leases).map(() => ({
    ...drawRequest(dice, nodes),
    start: period.start + dice.between(0, period.length - STEP, STEP),
  }));
  return requests.sort((a, b) => a.start - a.lead - (b.start - b.lead));
}

/** One that is refused takes the earliest start that it is told. Gives how many did. */
export async function fill(client, requests) {
  let postponed = 0;
  async function bookSomewhen(request) {
    let answer = await book(client, request);
    if (!answer.id) postponed++;
    // Another client may get there first.
    while (!answer.id) answer = await book(client, { ...request, start: answer.earliest });
  }
  await forEach(requests, bookSomewhen, CLIENTS);
  return postponed;
}
