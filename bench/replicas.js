// Disturbs three replicas under load, on a PostgreSQL of its own, and checks that nothing is lost. See docs/replicas.md.
// Usage: node bench/replicas.js [ROUNDS]
import { execFileSync } from 'node:child_process';
import { setTimeout as delay } from 'node:timers/promises';
import { startPostgres } from '../test/support/postgres-server.js';
import { BERTH } from './kills/service.js';
import { COMPUTE } from './kills/site.js';
import { byRank, logIn, Replica } from './replicas/cluster.js';
import { Load } from './replicas/load.js';
import { rivalClaims, rivalLeases } from './replicas/rivals.js';
import { withDataDir } from './serve.js';
import { describeMachine } from './targets.js';
import { check, latencies, range } from './tasks.js';

const rounds = Number(process.argv[2] ?? 5);
check(Number.isInteger(rounds) && rounds > 0, 'ROUNDS must be a whole number');

/** Each does its harm, and gives how to mend it. The time until the next write runs from its return. */
const DISTURBANCES = {
  'kill -9 of the lead': ([lead]) => lead.end('SIGKILL').then(() => () => lead.start()),
  'kill -9 of a follower': ([, follower]) => follower.end('SIGKILL').then(() => () => follower.start()),
  'SIGTERM to the lead': ([lead]) => lead.end('SIGTERM').then(() => () => lead.start()),
  async 'SIGSTOP to the lead'([lead]) {
    lead.signal('SIGSTOP');
    return () => lead.signal('SIGCONT');
  },
  async 'PostgreSQL back after a crash'(_replicas, postgres) {
    await postgres.crash();
    await delay(1000);
    await postgres.start();
    return () => undefined;
  },
};

async function prepare({ client }) {
  const post = (path, body) => client.ok('POST', path, body);
  const image = await post('/image/v2/images', { disk_format: 'raw', container_format: 'bare' });
  await client.ok('PUT', `/image/v2/images/${image.id}/file`, new Uint8Array(4096));
  const { flavor } = await post(`${COMPUTE}/flavors`, { flavor: { name: 's', vcpus: 1, ram: 512, disk: 1 } });
  const { network } = await post('/networking/v2.0/networks', { network: {} });
  await post('/networking/v2.0/subnets', {
    subnet: { network_id: network.id, cidr: '10.0.0.0/16', ip_version: 4 },
  });
  const unlimited = { quota_set: { instances: -1, cores: -1, ram: -1 } };
  await client.ok('PUT', `${COMPUTE}/os-quota-sets/${network.project_id}`, unlimited);
  await client.ok('PUT', `/networking/v2.0/quotas/${network.project_id}`, { quota: { port: -1 } });
  for (const index of range(10)) await post('/reservation/v1/os-hosts', { name: `n${index + 1}` });
  return { name: 'vm', imageRef: image.id, flavorRef: flavor.id, networks: [{ uuid: network.id }] };
}

async function checkGuests({ client }, serverIds) {
  const guestIds = [];
  for (const index of range(10)) {
    const { simulated_host: host } = await client.ok('GET', `/berth/v1/simulated-hosts/h${index + 1}`);
    guestIds.push(...host.guests.map(({ id }) => id));
  }
  check(
    String(guestIds.sort()) === String(serverIds.sort()),
    'The hosts hold other guests than the API lists',
  );
}

async function disturb(replicas, postgres, load) {
  const seconds = new Map(Object.keys(DISTURBANCES).map((name) => [name, []]));
  for (const round of range(rounds)) {
    for (const [name, harm] of Object.entries(DISTURBANCES)) {
      const ranked = await byRank(replicas);
      await delay(500 + Math.random() * 500);
      const mend = await harm(ranked, postgres);
      seconds.get(name).push(await load.secondsToNextWrite(performance.now()));
      await mend();
      await delay(500);
    }
    await rivalClaims(await byRank(replicas));
    await rivalLeases(replicas, round);
    console.error(`Round ${round + 1} of ${rounds}`);
  }
  return seconds;
}

async function trial(dataDir, postgres) {
  const database = `postgres://berth@localhost/postgres?host=${postgres.dir}`;
  const faults = [];
  const settings = { dataDir, database, simulate: 'hosts=10,nodes=10,delay-ms=100' };
  const replicas = range(3).map(() => new Replica(settings, (fault) => faults.push(fault)));
  let load;
  try {
    await Promise.all(replicas.map((replica) => replica.start()));
    await logIn(replicas);
    load = new Load(replicas, await prepare(replicas[0]));
    const seconds = await disturb(replicas, postgres, load);
    await load.stop();
    await checkGuests(replicas[0], await load.verify(replicas[0]));
    const audit = [BERTH, 'audit', '--data-dir', dataDir, '--database', database];
    execFileSync(process.execPath, audit, { env: {}, stdio: 'inherit' });

    for (const [name, values] of seconds) {
      const [median, longest] = [latencies(values).p50Ms, Math.max(...values)].map((each) => each.toFixed(2));
      console.log(`${name}: the next write after ${median} s at the median, ${longest} s at most`);
    }
    console.log('Answers to boots and deletes:', Object.fromEntries(load.statuses));
    const isExpected = (status) => [202, 204, 503, 'no answer'].includes(status);
    check([...load.statuses.keys()].every(isExpected), 'A request had an answer that it should not');
  } finally {
    for (const fault of faults) console.log(fault);
    await Promise.all(replicas.map((replica) => replica.end('SIGKILL')));
    await load?.stop();
  }
  check(faults.length === 0, 'A replica failed or logged an error');
}

console.log(describeMachine());
const postgres = await startPostgres(['fsync=on', 'full_page_writes=on', 'autovacuum=on']);
try {
  await withDataDir((dataDir) => trial(dataDir, postgres));
} finally {
  await postgres.remove();
}
