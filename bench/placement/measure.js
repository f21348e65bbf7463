import { setTimeout as sleep } from 'node:timers/promises';
import { Client, TimedOut } from '../client.js';
import { load, unload } from './providers.js';

const PAUSE_AFTER_TIMEOUT_MS = 5000;

async function attempt(action) {
  try {
    return { status: 'ok', ...(await action()) };
  } catch (error) {
    if (!(error instanceof TimedOut)) return { status: 'failed', note: `FAILED: ${error.message}` };
    await sleep(PAUSE_AFTER_TIMEOUT_MS);
    return { status: 'timed out', note: error.message };
  }
}

async function timeLoading(client, providers) {
  const start = performance.now();
  await load(client, providers);
  const seconds = (performance.now() - start) / 1000;
  return { perSecond: providers.length / seconds, note: `${seconds.toFixed(1)} s` };
}

/** Loads a scenario into one target and runs its cases. Returns a row for the loading and one for each case. */
export async function measure(scenario, { providers, cases }, target, options) {
  console.error(`${scenario}: ${target.name}`);
  const client = new Client(target.url, options);
  const row = (name, result) => ({ scenario, case: name, target: target.name, ...result });
  const loading = await attempt(() => timeLoading(client, providers));
  const rows = [row(`load ${providers.length} providers`, loading)];
  if (loading.status === 'ok') {
    for (const { name, run } of cases) rows.push(row(name, await attempt(() => run(client, options))));
  }
  if (!options.keep) {
    await unload(client, providers).catch((error) => console.error(`clean-up failed: ${error.message}`));
  }
  client.close();
  return rows;
}
