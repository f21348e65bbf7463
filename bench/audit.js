// Times the audit of a large cloud. One server is booted through the API, and its rows are then copied in SQL, which
// is many times quicker than booting them all. The audit must find the result clean.
// Usage: node bench/audit.js [--servers 100000] [--hosts 1000] [--database EMPTY_URL]
import { randomUUID } from 'node:crypto';
import { parseArgs } from 'node:util';
import { pino } from 'pino';
import { auditDatabase, describeBreach } from '../dist/audit/index.js';
import { formatAddress, parseAddress } from '../dist/network/index.js';
import { batchesOf, insertRows, openDatabase } from '../dist/platform/index.js';
import { Site } from './scale-site.js';
import { withDataDir, withServer } from './serve.js';
import { describeMachine } from './targets.js';
import { check, range } from './tasks.js';

const SERVERS_PER_TRANSACTION = 5000;

/** By table, in the order of their references: what a copy has of its own. */
const OWN_COLUMNS = {
  servers: ({ id, host }) => ({ id, host_id: host.id }),
  server_actions: ({ id }) => ({ server_id: id }),
  operations: ({ id }) => ({ id: randomUUID(), subject: id }),
  consumers: ({ id }) => ({ id }),
  allocations: ({ id, host }) => ({ consumer_id: id, provider_id: host.provider_id }),
  ports: ({ id, portId, address }) => ({ id: portId, server_id: id, device_id: id, mac_address: address }),
  port_addresses: ({ portId, address }) => ({ port_id: portId, address }),
  port_bindings: ({ portId, host }) => ({ port_id: portId, host: host.name }),
};

const RECOUNTS = [
  `update inventories set allocation_ratio = 1000, used = (
    select coalesce(sum(amount), 0) from allocations
    where allocations.provider_id = inventories.provider_id and allocations.resource_class = inventories.resource_class
  )`,
  'update port_counts set ports = (select count(*) from ports)',
  'delete from segment_hosts',
  'insert into segment_hosts select distinct segment_id, host from port_bindings',
];

async function multiply(db, count) {
  const all = (table) => db.read((reader) => reader.run(`select * from ${table}`, []));
  const hosts = await all('hosts');
  const originals = new Map();
  for (const table of Object.keys(OWN_COLUMNS)) originals.set(table, await all(table));
  const [{ subnet_id: subnetId, address }] = originals.get('port_addresses');
  const first = parseAddress(address).value;

  for (const batch of batchesOf(range(count).slice(1), SERVERS_PER_TRANSACTION)) {
    const copies = batch.map((index) => ({
      id: randomUUID(),
      portId: randomUUID(),
      host: hosts[index % hosts.length],
      address: formatAddress({ version: 4, value: first + BigInt(index) }),
    }));
    await db.write(async (tx) => {
      for (const [table, ownOf] of Object.entries(OWN_COLUMNS)) {
        const unnumbered = originals.get(table).map(({ number: _, ...row }) => row);
        const rows = copies.flatMap((copy) => unnumbered.map((row) => ({ ...row, ...ownOf(copy) })));
        await insertRows(tx, `insert into ${table} (${Object.keys(rows[0])})`, rows.map(Object.values));
      }
    });
  }
  await db.write(async (tx) => {
    for (const statement of RECOUNTS) await tx.run(statement, []);
    await tx.run('update compute_usage set instances = ?, cores = cores * ?, ram = ram * ?', [
      count,
      count,
      count,
    ]);
    const low = (first + BigInt(count)).toString(16).padStart(32, '0');
    await tx.run('update free_ranges set low = ? where pool = ?', [low, subnetId]);
  });
}

const text = (fallback) => ({ type: 'string', default: fallback });
const { values } = parseArgs({
  options: { servers: text('100000'), hosts: text('1000'), database: text('') },
});
const [count, database] = [Number(values.servers), values.database || undefined];
check(Number.isInteger(count) && count > 0, '--servers must be a positive integer');
console.log(describeMachine());

await withDataDir(async (dataDir) => {
  const options = ['--simulate', `hosts=${values.hosts}`, ...(database ? ['--database', database] : [])];
  await withServer(dataDir, options, async ({ origin }) => {
    const site = await Site.prepare(origin, dataDir, { servers: 1, projects: 1 });
    await site.fill(1, 1);
    site.close();
  });
  const db = await openDatabase(dataDir, database, pino({ level: 'error' }));
  await multiply(db, count).finally(() => db.close());

  const [began, cpuBefore] = [performance.now(), process.cpuUsage()];
  const breaches = await auditDatabase(dataDir, database, Date);
  const { user, system } = process.cpuUsage(cpuBefore);
  check(breaches.length === 0, `The audit found ${breaches.slice(0, 3).map(describeBreach).join(' ')}`);
  const [seconds, cpuSeconds] = [(performance.now() - began) / 1000, (user + system) / 1e6];
  console.log(
    `${count} servers: ${seconds.toFixed(1)} s, of which ${cpuSeconds.toFixed(1)} s on this process's CPU`,
  );
});
