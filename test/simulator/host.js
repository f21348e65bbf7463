import { rmSync } from 'node:fs';
import path from 'node:path';
import { AgentSetupError } from '../../dist/agent/driver.js';
import { runAgent } from '../../dist/agent/run.js';
import { SimulatedDriver } from '../../dist/agent/simulated/driver.js';
import { isInMemory } from '../../dist/agent/simulated/machine.js';
import { ORIGIN } from './control-plane.js';
import { logOf } from './log.js';
import { Cable, USUAL_SLOWEST_MS } from './os/index.js';

const RESTART_MS = 1000;
const REJOIN_MS = 20_000;
const DEVICES = ['0000:20:00.0', '0000:20:00.1'].map((address) => {
  return { address, vendorId: 'be27', productId: '0002', oneTimeUse: true, cleanable: true };
});
const HEALTHY = { delayMs: 0, failing: [], stalling: [] };

/** A machine of its own, with the real agent on simulated hardware. Its guests outlive the agent and the control plane. */
export class Host {
  /** What the hardware really holds, by server id. */
  guests = new Map();
  isPowered = true;
  /** Its service was deleted, or its join was cut off. It waits for a new token. */
  isLockedOut = false;
  process;
  #world;
  #stateDir;
  #joinToken;
  #driver;
  /** The guest that has had each one-time-use device since it was last cleaned. */
  #deviceUsers = new Map();
  #faults = HEALTHY;

  constructor(world, name) {
    this.#world = world;
    this.name = name;
    this.cable = new Cable(world.weather);
    this.#stateDir = path.join(world.dir, name);
  }

  join(token) {
    this.#joinToken = token;
    return new Promise((onWelcome) => this.#startAgent(onWelcome));
  }

  stage(faults) {
    this.#faults = { ...this.#faults, ...faults };
    this.process.after(0, () => this.#applyFaults());
  }

  /** As if someone had typed `poweroff` in the guest. */
  shutDownGuest(id) {
    this.process.after(0, () => this.#driver?.shutDownFromInside(id));
  }

  cutPower() {
    this.isPowered = false;
    this.cable.isCut = true;
    this.process.kill();
    for (const [id, guest] of this.guests) {
      if (isInMemory(guest) || guest.state === 'halted') this.guests.set(id, { ...guest, state: 'off' });
    }
  }

  /** Gives it back its power and its network. */
  reconnect() {
    this.cable.mend();
    if (this.isPowered) return;
    this.isPowered = true;
    this.#startAgent();
  }

  heal() {
    this.process.fuse = Number.POSITIVE_INFINITY;
    this.cable.slowestMs = USUAL_SLOWEST_MS;
    this.stage(HEALTHY);
    this.reconnect();
  }

  #startAgent(onWelcome = () => undefined) {
    if (!this.isPowered || this.isLockedOut || this.process?.isAlive) return;
    const { kernel, trace } = this.#world;
    const process = kernel.spawn(this.name, { cable: this.cable, onDeath: () => this.#agentDied() });
    this.process = process;
    const options = {
      server: ORIGIN,
      joinToken: this.#joinToken,
      stateDir: this.#stateDir,
      openDriver: async () => this.#openDriver(),
      log: logOf(process, trace),
      onWelcome,
    };
    void process.run(async () => {
      try {
        await runAgent(options, new AbortController().signal);
      } catch (error) {
        if (!(error instanceof AgentSetupError)) throw error;
        trace.tell(`the agent of ${this.name} gives up: ${error.message}`);
        this.isLockedOut = true;
        process.fuse = 0;
        this.#joinAgain();
      }
    });
  }

  /** Whoever deleted its service is taken to have cleaned its devices. */
  #joinAgain() {
    const { operator, api } = this.#world;
    const request = ['POST', '/berth/v1/join-tokens', { join_token: { host: this.name } }];
    operator.after(REJOIN_MS, () => {
      if (!this.isLockedOut) return;
      this.#joinAgain();
      api.send('join again', request, ({ body }) => {
        this.#joinToken = body.join_token.token;
        this.#deviceUsers.clear();
        this.isLockedOut = false;
        this.#startAgent();
      });
    });
  }

  #noteDeviceUse(id, { devices = [] }) {
    for (const address of devices) {
      const earlier = this.#deviceUsers.get(address) ?? id;
      this.#deviceUsers.set(address, id);
      if (earlier === id) continue;
      this.#world.kernel.fail(
        new Error(`Guest ${id} got ${address} of ${this.name}, dirty from ${earlier}.`),
      );
    }
  }

  #agentDied() {
    this.#world.trace.tell(`the agent of ${this.name} is killed`);
    this.#driver = undefined;
    // It names the real process, which lives on.
    rmSync(path.join(this.#stateDir, 'agent.lock'), { force: true });
    this.#world.operator.after(RESTART_MS, () => this.#startAgent());
  }

  #openDriver() {
    const set = (id, guest) => {
      this.#world.trace.note(`${this.name} holds ${id} ${guest?.state ?? 'no more'}`);
      if (guest) this.guests.set(id, guest);
      else this.guests.delete(id);
      if (isInMemory(guest)) this.#noteDeviceUse(id, guest);
    };
    this.#driver = new SimulatedDriver({ entries: this.guests, set }, 0);
    this.#driver.devices = DEVICES;
    const clean = this.#driver.cleanDevice.bind(this.#driver);
    this.#driver.cleanDevice = (address) => clean(address).then(() => void this.#deviceUsers.delete(address));
    for (const guest of this.guests.values()) {
      if (isInMemory(guest)) this.#driver.network.plug(guest.nics);
    }
    this.#applyFaults();
    return this.#driver;
  }

  #applyFaults() {
    if (!this.#driver) return;
    this.#driver.delayMs = this.#faults.delayMs;
    this.#driver.failing = new Set(this.#faults.failing);
    this.#driver.stall(this.#faults.stalling);
  }
}
