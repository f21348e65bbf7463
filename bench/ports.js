// Times the creation and binding of a port on a network with few ports and on one with many. Each has a server of
// its own, and the two are measured in turns, so that the machine's noise falls on both.
// Usage: node bench/ports.js [--few 100] [--many 10000] [--samples 1000] [--databases EMPTY_URL,EMPTY_URL]
import { randomBytes } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { WebSocket } from 'ws';
import { Client } from './client.js';
import { readComparison } from './options.js';
import { withDataDir, withServer } from './serve.js';
import { describeMachine, reportMedian } from './targets.js';
import { check, latencies, range } from './tasks.js';

const HOST = 'rack-1';
const HOST_REPORT = {
  hypervisor: { type: 'none', version: 1, accelerator: 'none' },
  cpu: { architecture: 'x86_64', model: 'none' },
  vcpus: 1,
  memoryMb: 1024,
  diskGb: 1,
  reservedMemoryMb: 0,
  networks: {
    physical: [],
    overlay: 'shared',
    dataPlane: {
      fabrics: [{ kind: 'bridge', mappings: {}, segmentTypes: ['vxlan'] }],
      tunnelAddress: '192.0.2.1',
      gateway: false,
    },
  },
};
const BULK_SIZE = 500;
const TURNS = 10;
const WARM_UP_SAMPLES = 500;
const TARGET = { unit: 'times', digits: 2, under: 2 };

/** Joins as a host, and is sent all that a real agent is. It wires nothing. */
async function listenAsHost(origin, admin) {
  const { join_token } = await admin.json('POST', '/berth/v1/join-tokens', { join_token: { host: HOST } });
  const secret = randomBytes(32).toString('hex');
  const joined = await fetch(`${origin}/berth/v1/agent/join`, {
    method: 'POST',
    headers: { authorization: `Bearer ${join_token.token}`, 'content-type': 'application/json' },
    body: JSON.stringify({ secret, host: HOST_REPORT }),
  });
  check(joined.ok, `The host could not join: ${joined.status}`);

  const url = `${origin.replace('http', 'ws')}/berth/v1/agent/socket`;
  const socket = new WebSocket(url, { headers: { authorization: `Bearer ${secret}` } });
  const ports = new Set();
  const updates = new EventEmitter();
  socket.on('message', (data) => {
    for (const [id, port] of Object.entries(JSON.parse(data).changes?.ports ?? {})) {
      if (port) ports.add(id);
      else ports.delete(id);
    }
    updates.emit('update');
  });
  await once(socket, 'open');
  socket.send(JSON.stringify({ type: 'hello', protocol: 1, host: HOST_REPORT, guests: [] }));
  await once(updates, 'update');
  return {
    close: () => socket.close(),
    async untilHolding(count) {
      while (ports.size !== count) await once(updates, 'update', { signal: AbortSignal.timeout(60_000) });
    },
  };
}

/** Every port is in the default security group, and bound to the host. */
async function fill(origin, size) {
  const admin = new Client(origin, { token: 'admin', timeout: 120 });
  const api = (method, path, body) => admin.json(method, `/networking/v2.0${path}`, body);
  const host = await listenAsHost(origin, admin);
  const { network } = await api('POST', '/networks', { network: {} });
  // A finite quota is the dearer case, as each creation then reads the project's count of ports.
  await api('PUT', `/quotas/${network.project_id}`, { quota: { port: size + 1 } });
  await api('POST', '/subnets', { subnet: { network_id: network.id, cidr: '10.0.0.0/8', ip_version: 4 } });
  for (let made = 0; made < size; made += BULK_SIZE) {
    const port = { network_id: network.id, 'binding:host_id': HOST };
    await api('POST', '/ports', { ports: range(Math.min(BULK_SIZE, size - made)).map(() => port) });
  }
  await host.untilHolding(size);

  return {
    close: () => [host, admin].map((connection) => connection.close()),
    /** From the first request until the host has the port. */
    async sample() {
      const began = performance.now();
      const { id } = (await api('POST', '/ports', { port: { network_id: network.id } })).port;
      const { port } = await api('PUT', `/ports/${id}`, { port: { 'binding:host_id': HOST } });
      await host.untilHolding(size + 1);
      const ms = performance.now() - began;
      check(port['binding:vif_type'] === 'bridge', `Port ${id} reads ${port['binding:vif_type']}`);
      await api('DELETE', `/ports/${id}`);
      await host.untilHolding(size);
      return ms;
    },
  };
}

function withNetwork(size, database, use) {
  const options = ['--auth', 'noauth', '--log-level', 'error', ...(database ? ['--database', database] : [])];
  return withDataDir((dataDir) => {
    return withServer(dataDir, options, async ({ origin }) => {
      const network = await fill(origin, size);
      return use(network).finally(network.close);
    });
  });
}

async function medianMs(network, samples) {
  const times = [];
  while (times.length < samples) times.push(await network.sample());
  return latencies(times).p50Ms;
}

async function compare(small, large, { few, many, samples }) {
  for (const network of [small, large]) await medianMs(network, WARM_UP_SAMPLES);
  const turns = [];
  for (const _ of range(TURNS)) {
    turns.push([await medianMs(small, samples / TURNS), await medianMs(large, samples / TURNS)]);
  }
  for (const [index, size] of [few, many].entries()) {
    console.log(`With ${size} ports: ${latencies(turns.map((turn) => turn[index])).p50Ms.toFixed(2)} ms`);
  }
  const ratios = turns.map(([withFew, withMany]) => withMany / withFew);
  reportMedian('Many against few', ratios, TARGET);
}

const options = readComparison({ few: 100, many: 10_000, samples: 1000 });
console.log(describeMachine());
await withNetwork(options.few, options.urls[0], (small) => {
  return withNetwork(options.many, options.urls[1], (large) => compare(small, large, options));
});
