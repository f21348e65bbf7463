import { setTimeout as delay } from 'node:timers/promises';
import { COMPUTE } from '../kills/site.js';
import { check, range } from '../tasks.js';
import { until } from './cluster.js';

const CLIENTS = 9;
const SERVERS_OF_A_CLIENT = 10;

/** Boots and deletes at every replica, and remembers what was acknowledged. */
export class Load {
  statuses = new Map();
  /** When each acknowledged request was sent, and answered. */
  acknowledged = [];
  #server;
  #kept = new Set();
  #deleted = new Set();
  #isRunning = true;
  #clients;

  constructor(replicas, server) {
    this.#server = server;
    this.#clients = range(CLIENTS).map((index) => this.#run(replicas[index % replicas.length]));
  }

  /** The seconds from `since` until a request that was sent after it is acknowledged. */
  async secondsToNextWrite(since) {
    const first = await until('a write', () => this.acknowledged.find(({ sentAt }) => sentAt > since));
    return (first.answeredAt - since) / 1000;
  }

  async stop() {
    this.#isRunning = false;
    await Promise.all(this.#clients);
  }

  /** Gives the servers that are left, once all work has ended as it was acknowledged. */
  async verify({ client }) {
    const servers = await until('all work to end', async () => {
      const all = (await client.ok('GET', `${COMPUTE}/servers/detail`)).servers;
      return all.every((server) => server['OS-EXT-STS:task_state'] === null) && all;
    });
    for (const { id, status } of servers) {
      check(status === 'ACTIVE', `${id} is ${status}`);
      check(!this.#deleted.has(id), `${id} was deleted, and is still there`);
    }
    const ids = servers.map(({ id }) => id);
    for (const id of this.#kept) check(ids.includes(id), `${id} was acknowledged, and is gone`);
    return ids;
  }

  async #run(replica) {
    const own = [];
    while (this.#isRunning) {
      if (own.length < SERVERS_OF_A_CLIENT) {
        const reply = await this.#send(replica, 'POST', '/servers', { server: this.#server });
        if (!reply) continue;
        own.push(reply.body.server.id);
        this.#kept.add(reply.body.server.id);
      } else {
        const id = own.shift();
        this.#kept.delete(id);
        if (await this.#send(replica, 'DELETE', `/servers/${id}`)) this.#deleted.add(id);
      }
    }
  }

  async #send({ client }, method, path, body) {
    await delay(50);
    const sentAt = performance.now();
    const reply = await client.request(method, COMPUTE + path, body).catch(() => ({ status: 'no answer' }));
    this.statuses.set(reply.status, (this.statuses.get(reply.status) ?? 0) + 1);
    if (!(reply.status < 300)) return undefined;
    this.acknowledged.push({ sentAt, answeredAt: performance.now() });
    return reply;
  }
}
