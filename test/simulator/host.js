import { rmSync } from 'node:fs';
import path from 'node:path';
import { runAgent } from '../../dist/agent/run.js';
import { SimulatedDriver } from '../../dist/agent/simulated/driver.js';
import { isInMemory } from '../../dist/agent/simulated/machine.js';
import { ORIGIN } from './control-plane.js';
import { logOf } from './log.js';
import { Cable } from './os/index.js';

const RESTART_MS = 1000;
const HEALTHY = { delayMs: 0, failing: [], stalling: [] };

/** A machine of its own, with the real agent on simulated hardware. Its guests outlive the agent and the control plane. */
export class Host {
  /** What the hardware really holds, by server id. */
  guests = new Map();
  isPowered = true;
  process;
  #world;
  #stateDir;
  #joinToken;
  #driver;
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
    this.stage(HEALTHY);
    this.reconnect();
  }

  #startAgent(onWelcome = () => undefined) {
    if (!this.isPowered || this.process?.isAlive) return;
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
    void process.run(() => runAgent(options, new AbortController().signal));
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
    };
    this.#driver = new SimulatedDriver({ entries: this.guests, set }, 0);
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
