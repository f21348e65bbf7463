// Loads many hosts into `berth serve --services placement` through its API, then measures starts on that
// database, memory, candidate queries, and how long the largest reads hold up other requests.
// Usage: node bench/placement-scale.js [--hosts 100000] [--runs 3] [--seconds 3]
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { get } from 'node:http';
import { parseArgs } from 'node:util';
import { Client } from './client.js';
import { customName, load, OWNER, provider } from './placement/providers.js';
import { HOST_INVENTORIES, hostCase } from './placement/query-scenarios.js';
import { measureStart, withDataDir, withServer } from './serve.js';
import { describeMachine, reportMedian } from './targets.js';
import { check, range } from './tasks.js';

const SERVE_OPTIONS = ['--services', 'placement', '--auth', 'noauth'];
const TIME_TARGET = { unit: 's', digits: 2, under: 10 };
const MEMORY_TARGET = { unit: 'MiB', digits: 0, under: 1024 };
const LOAD_CLIENTS = 64;

const ZONES = range(20).map(() => randomUUID());
const FEATURES = range(60).map((i) => customName(`FEATURE_${i}`));
const RARE = customName('RARE');

function readOptions() {
  const text = (fallback) => ({ type: 'string', default: fallback });
  const { values } = parseArgs({ options: { hosts: text('100000'), runs: text('3'), seconds: text('3') } });
  const options = {};
  for (const [name, value] of Object.entries(values)) {
    options[name] = Number(value);
    check(Number.isInteger(options[name]) && options[name] > 0, `--${name} must be a positive integer`);
  }
  return options;
}

/** A host has a run of 30 of the 60 features, and one in a thousand also has the rare trait. */
function host(i) {
  const features = range(30).map((offset) => FEATURES[(i + offset) % FEATURES.length]);
  const full = i % 10 === 0;
  return provider(`host-${i}`, {
    inventories: HOST_INVENTORIES,
    traits: i % 1000 === 1 ? [...features, RARE] : features,
    aggregates: [ZONES[i % ZONES.length]],
    full,
    used: { VCPU: full ? 256 : 32, MEMORY_MB: 65536, DISK_GB: 500 },
  });
}

function queryCases(hosts) {
  const common = {
    filter: `&required=${FEATURES[0]}&member_of=${ZONES[11]}`,
    accepts: ({ traits, aggregates }) => traits.includes(FEATURES[0]) && aggregates.includes(ZONES[11]),
  };
  const rare = { filter: `&required=${RARE}`, accepts: ({ traits }) => traits.includes(RARE) };
  const none = { filter: `&required=${FEATURES[0]},${FEATURES[30]}`, accepts: () => false };
  return [
    { name: 'no filters, limit=10', limit: 10 },
    { name: 'no filters, limit=1000', limit: 1000 },
    { name: 'trait and member_of, limit=1000', limit: 1000, ...common },
    { name: 'a trait of one host in 1,000, limit=1000', limit: 1000, ...rare },
    { name: 'two traits that no host has together', limit: 1000, ...none },
  ].map((details) => hostCase({ ...details, hosts, heavy: true }));
}

function withClient(dataDir, use) {
  return withServer(dataDir, SERVE_OPTIONS, (server) => {
    const client = new Client(`${server.origin}/placement`, { token: 'admin', timeout: 60 });
    return use(client, server).finally(() => client.close());
  });
}

async function reportLoading(dataDir, hosts) {
  await withClient(dataDir, async (client, { mebibytes }) => {
    const began = performance.now();
    await load(client, hosts, LOAD_CLIENTS);
    const seconds = (performance.now() - began) / 1000;
    console.log(`Loaded in ${seconds.toFixed(1)} s, ending at ${mebibytes().toFixed(0)} MiB`);
  });
}

async function reportStarts(dataDir, runs) {
  const seconds = [];
  const mebibytes = [];
  while (seconds.length < runs) {
    const run = await measureStart(dataDir, SERVE_OPTIONS);
    seconds.push(run.seconds);
    mebibytes.push(run.mebibytes);
  }
  reportMedian('Start to healthy', seconds, TIME_TARGET);
  reportMedian('Resident memory when idle', mebibytes, MEMORY_TARGET);
}

async function reportQueries(dataDir, hosts, seconds) {
  await withClient(dataDir, async (client, { mebibytes }) => {
    for (const { name, run } of queryCases(hosts)) {
      const { p50Ms, p95Ms, note } = await run(client, { seconds });
      console.log(`${name}: p50 ${p50Ms.toFixed(1)} ms, p95 ${p95Ms.toFixed(1)} ms, ${note}`);
    }
    reportMedian('Resident memory after the queries', [mebibytes()], MEMORY_TARGET);
  });
}

/** Its answer is thrown away as it comes, so that this process stays free to time the others. */
async function sendAndDiscard(url, headers) {
  const [response] = await once(get(url, { headers }), 'response');
  await once(response.resume(), 'end');
  return response.statusCode;
}

async function reportHoldUps(dataDir) {
  const reads = {
    'Candidates with no limit': `/placement/allocation_candidates?resources=VCPU:4&required=${FEATURES[0]}`,
    'An explanation': `/berth/v1/placement/explain?resources=VCPU:250,DISK_GB:20&required=${FEATURES[0]}`,
    'All providers': '/placement/resource_providers',
    "All consumers' usage": `/placement/usages?project_id=${OWNER.project_id}`,
  };
  await withClient(dataDir, async (client, { origin, mebibytes }) => {
    for (const [name, path] of Object.entries(reads)) {
      const began = performance.now();
      let status;
      const reading = sendAndDiscard(origin + path, client.headers).then((code) => {
        status = code;
      });
      let longestMs = 0;
      while (!status) longestMs = Math.max(longestMs, (await client.expectSuccess('GET', '/')).ms);
      await reading;
      const took = `${status} in ${((performance.now() - began) / 1000).toFixed(1)} s`;
      console.log(`${name}: ${took}; another request waited at most ${longestMs.toFixed(0)} ms`);
    }
    reportMedian('Resident memory after those', [mebibytes()], MEMORY_TARGET);
  });
}

const options = readOptions();
const hosts = range(options.hosts).map(host);
console.log(`${hosts.length} hosts. Median of ${options.runs} starts. ${describeMachine()}`);
await withDataDir(async (dataDir) => {
  await reportLoading(dataDir, hosts);
  await reportStarts(dataDir, options.runs);
  await reportQueries(dataDir, hosts, options.seconds);
  await reportHoldUps(dataDir);
});
