import { once } from 'node:events';
import { onTestFinished } from 'vitest';
import { WebSocket } from 'ws';
import { SIMULATED_HOST } from '../../src/agent/index.ts';
import { AGENT_PATHS, PROTOCOL_VERSION } from '../../src/protocol/index.ts';
import { reach } from '../network/agent.js';
import { Client } from '../support/client.js';

const DEVICE = {
  address: '0000:3b:00.0',
  vendorId: '10de',
  productId: '2330',
  oneTimeUse: true,
  cleanable: false,
};
const NETWORKS = reach({
  bridge: ['physnet1'],
  ovs: ['physnet2'],
  tunnelAddress: '192.0.2.7',
  gateway: true,
});

export const REPORT = { ...SIMULATED_HOST, networks: NETWORKS, devices: [DEVICE] };

const TRAFFIC = { bytes: 1, packets: 1, errors: 0, dropped: 0 };
const DISK = { name: 'vda', readBytes: 1, readRequests: 1, writtenBytes: 1, writeRequests: 1, errors: 0 };
const NIC = { portId: '', macAddress: 'fa:16:3e:00:00:01', received: TRAFFIC, sent: TRAFFIC };
const ANSWERS = {
  uptime: { seconds: 5000, loads: [0.5, 1, 2] },
  diagnostics: { uptimeSeconds: 9, cpuNanoseconds: [1e9], residentMemoryMb: 64, disks: [DISK], nics: [NIC] },
};
const POWER_AFTER = { destroy: 'absent', stop: 'off', pause: 'paused' };

function isHello(frame) {
  try {
    return JSON.parse(frame).type === 'hello';
  } catch {
    return false;
  }
}

export async function joinAs({ origin, admin }, name, secret, host) {
  const { token } = (await admin.berth.ok('POST', '/join-tokens', { join_token: { host: name } })).join_token;
  return new Client(origin, { authorization: `Bearer ${token}` }).post(AGENT_PATHS.join, { secret, host });
}

/** Speaks the protocol on a real WebSocket, and can say anything on it. */
export class HandMadeAgent {
  /** Turns its next answer into what is sent ahead of the true one. */
  spoilNextAnswer;
  guests = new Map();
  #url;
  #secret = 's'.repeat(64);
  #socket;

  static async join(cloud, name) {
    const agent = new HandMadeAgent();
    agent.#url = cloud.origin.replace('http', 'ws') + AGENT_PATHS.socket;
    await joinAs(cloud, name, agent.#secret, REPORT);
    onTestFinished(() => agent.#socket?.terminate());
    await agent.connect();
    return agent;
  }

  get hello() {
    return { type: 'hello', protocol: PROTOCOL_VERSION, host: REPORT, guests: [...this.guests.values()] };
  }

  get isConnected() {
    return this.#socket.readyState === WebSocket.OPEN;
  }

  /** Opens a new connection, and says `first` on it. Resolves with `welcomed`, or `dropped`. */
  async connect(first = JSON.stringify(this.hello)) {
    this.#socket?.terminate();
    const socket = new WebSocket(this.#url, { headers: { authorization: `Bearer ${this.#secret}` } });
    this.#socket = socket;
    await once(socket, 'open');
    socket.on('error', () => undefined);
    return new Promise((resolve) => {
      socket.on('close', () => resolve('dropped'));
      socket.on('message', (data) => {
        const message = JSON.parse(data);
        if (message.type === 'welcome') resolve('welcomed');
        else this.#answer(socket, message);
      });
      socket.send(first);
      // What is no hello may be passed over in silence.
      if (!isHello(first)) resolve(this.say());
    });
  }

  /** Resolves once the control plane has read the frames, with `heard`, or with `dropped` if it hung up. */
  say(...frames) {
    const socket = this.#socket;
    if (!this.isConnected) return Promise.resolve('dropped');
    return new Promise((resolve) => {
      const onClose = () => resolve('dropped');
      socket.once('close', onClose);
      socket.once('pong', () => socket.off('close', onClose) && resolve('heard'));
      for (const frame of frames) socket.send(frame);
      socket.ping();
    });
  }

  #trueAnswer({ type, requestId, guestId, epoch, action, query }) {
    if (type === 'read-console') return { type: 'console', requestId, text: 'login:' };
    if (type === 'query') return { type: 'answer', requestId, value: ANSWERS[query.kind] ?? {} };
    if (type !== 'command') return undefined;
    const guest = { guestId, epoch, power: POWER_AFTER[action.kind] ?? 'running' };
    if (guest.power === 'absent') this.guests.delete(guestId);
    else this.guests.set(guestId, guest);
    return { type: 'result', requestId, guest };
  }

  #answer(socket, question) {
    const answer = this.#trueAnswer(question);
    if (!answer) return;
    if (this.spoilNextAnswer) {
      socket.send(this.spoilNextAnswer(answer));
      this.spoilNextAnswer = undefined;
      // A question is asked again on the next connection.
      socket.once('close', () => socket === this.#socket && this.connect().catch(() => undefined));
    }
    socket.send(JSON.stringify(answer));
  }
}
