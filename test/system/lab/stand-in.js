import { randomBytes, randomUUID } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import { OWN_GROUP } from '../../../src/agent/network/links.ts';
import { portOf, tapName } from './network-state.js';

const PROGRAM = fileURLToPath(new URL('stand-in.py', import.meta.url));

/** What should get through is given long, and what should not is given a moment. */
const PATIENT_S = 20;
const BRIEF_S = 0.3;

/** A namespace in place of a guest, with a veth in place of its tap. It echoes TCP and UDP on ports 22 and 80. */
export class StandIn {
  portId = randomUUID();
  tap = tapName(this.portId);
  mac = `fa:16:3e${randomBytes(3).toString('hex').replace(/../g, ':$&')}`;
  #child;
  #calls = [];

  /** `plug` makes the machine's `eth0`. By default its other end is a tap of the host. */
  constructor(lab, host, addresses, plug) {
    this.addresses = addresses;
    this.machine = lab.addNamespace('guest');
    if (plug) plug(this.machine);
    else
      host.ip(`link add ${this.tap} group ${OWN_GROUP} type veth peer name eth0 netns ${this.machine.name}`);
    this.machine.ip(`link set eth0 address ${this.mac} mtu 1450 up`);
    for (const address of addresses) {
      this.machine.ip(`address add ${address}${address.includes(':') ? '/64 nodad' : '/24'} dev eth0`);
    }
    this.#child = this.machine.spawn(['/usr/bin/python3', PROGRAM], { ipc: true });
    this.#child.on('message', ({ result }) => this.#calls.shift().resolve(result));
    this.#child.on('exit', () => {
      for (const { resolve } of this.#calls) resolve(new Error(`The stand-in ended: ${this.#child.output}`));
    });
    this.ready = this.call('serve', 22, 80);
  }

  /** Its item in the network state, as an entry of `ports`. */
  port(segmentId, overrides) {
    const addresses = this.addresses.map((address) => ({ subnetId: segmentId, address }));
    return { [this.portId]: portOf(segmentId, this.mac, addresses, overrides) };
  }

  async call(...words) {
    const result = await new Promise((resolve) => {
      this.#calls.push({ resolve });
      this.#child.send(words);
    });
    if (result instanceof Error) throw result;
    return result;
  }

  /** Opens a connection, and has more than a frame's worth echoed. Returns the connection's name. */
  async reaches(address, port, protocol = 'tcp') {
    const name = randomUUID();
    if (await this.call('connect', name, protocol, address, port, PATIENT_S)) return name;
    throw new Error(`${this.addresses[0]} does not reach ${protocol} port ${port} of ${address}.`);
  }

  async isKeptFrom(address, port, protocol = 'tcp') {
    if (!(await this.call('connect', randomUUID(), protocol, address, port, BRIEF_S))) return;
    throw new Error(`${this.addresses[0]} reaches ${protocol} port ${port} of ${address}.`);
  }

  stillTalks(connection) {
    return this.call('talk', connection, PATIENT_S);
  }

  async isCutOff(connection) {
    return !(await this.call('talk', connection, BRIEF_S));
  }

  ping(address, seconds = PATIENT_S) {
    return this.machine.run(['ping', '-c', '1', '-W', String(seconds), address]).then(
      () => true,
      () => false,
    );
  }
}
