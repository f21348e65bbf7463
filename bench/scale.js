// Fills a large cloud through the API, and another a tenth of its size. The two are then measured in turns, so that
// the machine's noise falls on both. Last, the large one is restarted.
// Usage: node bench/scale.js [--servers 100000] [--hosts 10000] [--projects 1] [--clients 64] [--samples 100]
//   [--databases EMPTY_URL,EMPTY_URL]
import { readComparison } from './options.js';
import { Site } from './scale-site.js';
import { withDataDir, withServer } from './serve.js';
import { describeMachine, reportFigure, reportMedian } from './targets.js';
import { check, latencies, range } from './tasks.js';

const DEFAULTS = { servers: 100_000, hosts: 10_000, projects: 1, clients: 64, samples: 100 };
const SHARE_OF_SMALL = 10;
const FILL_STAGES = 10;
const TURNS = 10;
const RATE = { unit: 'a second', digits: 0, atLeast: 300 };
const MEMORY = { unit: 'MiB', digits: 0, under: 2048 };
const RATIO = { unit: 'times', digits: 2, under: 2 };
const PAGE = 'limit=100';
const DETAIL = `/compute/v2.1/servers/detail?${PAGE}`;

const asMember = (path) => (site) => site.timeRead(site.projects[0].client, path);
const asAdmin = (path) => (site) => site.timeRead(site.admin, path);

/** What the targets are about. Each gives the milliseconds of one sample. */
const CASES = {
  'A boot, until ACTIVE': (site) => site.timeBoot(),
  'The first page of servers in detail': asMember(DETAIL),
  'A page from the middle, of all projects': (site) => {
    const marker = site.serverIds[Math.floor(site.serverIds.length / 2)];
    return site.timeRead(site.admin, `${DETAIL}&all_tenants=1&marker=${marker}`);
  },
};

/** These have no target, and show what else grows. */
const OTHER_CASES = {
  'A page of ACTIVE servers, of all projects': asAdmin(`${DETAIL}&all_tenants=1&status=ACTIVE`),
  'The servers in ERROR, which are none': asMember(`${DETAIL}&status=ERROR`),
  'The servers of one host': asAdmin(`${DETAIL}&all_tenants=1&host=h1`),
  'A server by its name': asMember(`${DETAIL}&name=^server-0$`),
  'A page of servers, sorted by name': asMember(`${DETAIL}&sort_key=display_name`),
  'A page of ports': asMember(`/networking/v2.0/ports?${PAGE}`),
  'A page of hypervisors in detail': asAdmin(`/compute/v2.1/os-hypervisors/detail?${PAGE}`),
};

function serve(dataDir, { hosts, database }, use) {
  const options = ['--log-level', 'warn', '--simulate', `hosts=${hosts}`];
  return withServer(dataDir, database ? [...options, '--database', database] : options, use);
}

/** Gives the boots a second, from the first request until no server is building. */
async function fill(site, server, { servers, clients }) {
  const began = performance.now();
  for (const stage of range(FILL_STAGES)) {
    const count = Math.round((servers * (stage + 1)) / FILL_STAGES) - site.serverIds.length;
    const [since, cpuMsBefore] = [performance.now(), server.cpuMs()];
    await site.fill(count, clients);
    const rate = (1000 * count) / (performance.now() - since);
    const cpuMs = (server.cpuMs() - cpuMsBefore) / count;
    const figures = `${rate.toFixed(0)} a second, ${cpuMs.toFixed(2)} ms of CPU each`;
    console.log(`  up to ${site.serverIds.length}: ${figures}, ${server.mebibytes().toFixed(0)} MiB`);
  }
  return (1000 * servers) / (performance.now() - began);
}

function withFullSite(dataDir, size, use) {
  return serve(dataDir, size, async (server) => {
    console.log(
      `${size.hosts} hosts are healthy in ${server.seconds.toFixed(1)} s. Booting ${size.servers} servers:`,
    );
    const site = await Site.prepare(server.origin, dataDir, size);
    try {
      const cpuMsBefore = server.cpuMs();
      const rate = await fill(site, server, size);
      const cpuMs = (server.cpuMs() - cpuMsBefore) / size.servers;
      console.log(`  All are ACTIVE, on ${(await site.verify()).hostsUsed} hosts.`);
      return await use({ site, server, rate, cpuMs });
    } finally {
      site.close();
    }
  });
}

async function medianMs(site, sample, count) {
  const times = [];
  while (times.length < count) times.push(await sample(site));
  return latencies(times).p50Ms;
}

/** The first turn only warms up. Gives the ratio of each other turn, and the two medians in words. */
async function compare(small, large, sample, samples) {
  const turns = [];
  for (const _ of range(TURNS + 1)) {
    turns.push([
      await medianMs(small, sample, samples / TURNS),
      await medianMs(large, sample, samples / TURNS),
    ]);
  }
  turns.shift();
  const [smallMs, largeMs] = range(2).map((side) =>
    latencies(turns.map((turn) => turn[side])).p50Ms.toFixed(1),
  );
  return { times: `${smallMs} ms and ${largeMs} ms`, ratios: turns.map(([few, many]) => many / few) };
}

async function report(small, large, { samples }) {
  reportFigure('Boots', large.rate, RATE);
  console.log(`CPU time of the server for each boot: ${large.cpuMs.toFixed(2)} ms`);
  for (const [label, sample] of Object.entries(CASES)) {
    const { times, ratios } = await compare(small.site, large.site, sample, samples);
    reportMedian(`${label}, ${times}`, ratios, RATIO);
  }
  for (const [label, sample] of Object.entries(OTHER_CASES)) {
    const { times, ratios } = await compare(small.site, large.site, sample, 3 * TURNS);
    console.log(`${label}, ${times}: ${latencies(ratios).p50Ms.toFixed(2)} times`);
  }
  reportFigure('Peak memory', large.server.peakMebibytes(), MEMORY);
}

function restart(dataDir, size, serverIds) {
  return serve(dataDir, size, async (server) => {
    console.log(`A restart is healthy in ${server.seconds.toFixed(1)} s`);
    const site = await Site.reopen(server.origin, dataDir, serverIds);
    await site.verify().finally(() => site.close());
    reportFigure('Peak memory after it, with every server read again', server.peakMebibytes(), MEMORY);
  });
}

const { urls, ...options } = readComparison(DEFAULTS);
const largeSize = { ...options, database: urls[1] };
const smallSize = {
  ...options,
  servers: Math.ceil(options.servers / SHARE_OF_SMALL),
  hosts: Math.ceil(options.hosts / SHARE_OF_SMALL),
  database: urls[0],
};
check(smallSize.servers >= FILL_STAGES, `--servers must be at least ${FILL_STAGES * SHARE_OF_SMALL}`);
console.log(describeMachine());
await withDataDir(async (largeDir) => {
  const serverIds = await withFullSite(largeDir, largeSize, async (large) => {
    await withDataDir((smallDir) =>
      withFullSite(smallDir, smallSize, (small) => report(small, large, options)),
    );
    return large.site.serverIds;
  });
  await restart(largeDir, largeSize, serverIds);
});
