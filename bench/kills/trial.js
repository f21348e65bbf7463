import { EventEmitter, once, setMaxListeners } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import { auditDatabase, describeBreach } from '../../dist/audit/index.js';
import { Random } from '../../test/support/random.js';
import { check, range } from '../tasks.js';
import { Image } from './images.js';
import { Lease } from './leases.js';
import { checkNothingLeft, runAuditCommand } from './leftovers.js';
import { Node } from './nodes.js';
import { Resumption } from './resumption.js';
import { MetalServer, VirtualMachine } from './servers.js';
import { Service } from './service.js';
import { Session } from './session.js';
import { HOSTS, NODES, prepareSite, RESERVABLE } from './site.js';
import { User } from './user.js';

const VIRTUAL_MACHINES = 8;
const START_KILL_CHANCE = 0.1;

function count(tally, name) {
  tally.set(name, (tally.get(name) ?? 0) + 1);
}

class Trial {
  #options;
  #random;
  #service;
  #session;
  #resumption;
  #events = new EventEmitter();
  #acknowledgedCount = 0;
  /** The first fault ends the trial, so that what led to it is still there. */
  #failed = new AbortController();
  result = {
    kills: 0,
    killsInStarts: 0,
    audits: 0,
    startsMs: [],
    acknowledged: new Map(),
    unanswered: new Map(),
    interrupted: new Map(),
    resumptionsMs: [],
    faults: [],
  };

  constructor(options) {
    const { dataDir, database, seed, delayMs } = options;
    const simulate = `hosts=${HOSTS.length},nodes=${NODES.length},delay-ms=${delayMs}`;
    const onFault = (message) => this.#noteFault(new Error(message));
    setMaxListeners(0, this.#failed.signal);
    this.#options = options;
    this.#random = new Random(seed);
    this.#service = new Service({ dataDir, database, simulate }, onFault);
    this.#session = new Session(this.#service, this.#failed.signal);
    // Lateness breaks nothing, so the trial goes on.
    const onLate = (message) => this.result.faults.push(`After ${this.result.kills} kills: ${message}`);
    this.#resumption = new Resumption({ dataDir, database }, this.#service, onLate);
  }

  async run() {
    await this.#killUnderLoad().catch((error) => this.#noteFault(error));
    await this.#service.kill();
    for (const kind of this.#resumption.interrupted) count(this.result.interrupted, kind);
    this.result.resumptionsMs = this.#resumption.waitsMs;
    return this.result;
  }

  #noteFault(error) {
    if (error.name !== 'AbortError')
      this.result.faults.push(`After ${this.result.kills} kills: ${error.message}`);
    this.#failed.abort();
  }

  async #killUnderLoad() {
    const { kills, onKill, signal } = this.#options;
    await this.#start();
    const enough = new AbortController();
    const working = this.#startUsers(await prepareSite(this.#session), enough.signal);
    while (this.result.kills < kills && !signal.aborted) {
      await Promise.all([this.#killAtRandom(), this.#resumption.follow()]);
      onKill(++this.result.kills);
      await this.#resumption.noteInterrupted();
      await this.#audit('after the kill');
      await this.#restart();
    }
    enough.abort();
    await Promise.all([working, this.#resumption.follow()]);
    this.#failed.signal.throwIfAborted();
    await checkNothingLeft(this.#session, this.#options);
    await runAuditCommand(this.#options);
    this.result.audits++;
  }

  /** Time alone would leave a slow machine no room to get anything done. */
  async #killAtRandom() {
    const { mostRequests, mostMs } = this.#options;
    const { signal } = this.#failed;
    const [requests, lastMs] = [this.#random.integer(0, mostRequests), this.#random.integer(0, mostMs)];
    const goal = this.#acknowledgedCount + requests;
    while (this.#acknowledgedCount < goal) await once(this.#events, 'acknowledged', { signal });
    await Promise.all([
      delay(lastMs, undefined, { signal }).then(() => this.#service.kill()),
      delay(this.#random.integer(0, lastMs)).then(() => this.#audit('while serving')),
    ]);
  }

  #tally(name, isAnswered) {
    count(isAnswered ? this.result.acknowledged : this.result.unanswered, name);
    if (!isAnswered) return;
    this.#acknowledgedCount++;
    this.#events.emit('acknowledged');
  }

  #startUsers(site, signal) {
    const session = this.#session;
    const subjects = [
      ...range(VIRTUAL_MACHINES).map((index) => new VirtualMachine(session, site, `vm-${index}`)),
      ...Object.keys(site.nodeFlavors).map((node) => new MetalServer(session, site, node)),
      new Node(session, site, 'n3'),
      new Image(session),
      ...RESERVABLE.map((machine) => new Lease(session, site, machine)),
    ];
    const tally = (name, isAnswered) => this.#tally(name, isAnswered);
    const users = subjects.map((each) => new User(each, new Random(this.#random.integer(1, 2 ** 30)), tally));
    return Promise.all(users.map((user) => user.workUntil(signal).catch((error) => this.#noteFault(error))));
  }

  async #start() {
    const startMs = await this.#service.start();
    check(startMs !== undefined, 'berth serve did not start');
    this.result.startsMs.push(startMs);
  }

  /** Now and then the new process is killed too, in the later half of its start, where it has the database. */
  async #restart() {
    while (this.#random.chance(START_KILL_CHANCE)) {
      const starting = this.#service.start();
      await delay((this.result.startsMs.at(-1) * this.#random.integer(50, 100)) / 100);
      await this.#service.kill();
      await starting;
      this.result.killsInStarts++;
    }
    await this.#start();
  }

  async #audit(when) {
    const breaches = await auditDatabase(this.#options.dataDir, this.#options.database, Date);
    check(breaches.length === 0, `the audit ${when} found ${breaches.map(describeBreach).join(' ')}`);
    this.result.audits++;
  }
}

/** The `dataDir` and `database` must be empty. The `signal` ends the kills early. A result with no `faults` is a pass. */
export function runTrial(options) {
  return new Trial(options).run();
}
