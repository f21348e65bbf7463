import { SERVICE_NAMES } from '../../dist/cli/control-plane/catalog.js';
import { startControlPlane } from '../../dist/cli/control-plane/control-plane.js';
// The control plane loads it late, which would take real time.
import '../../dist/platform/db/sqlite.js';
import { logOf } from './log.js';
import { clockOf } from './os/index.js';

const LISTEN = { host: '127.0.0.1', port: 8770 };
const LONGEST_STOP_MS = 30_000;

export const ORIGIN = `http://${LISTEN.host}:${LISTEN.port}`;
export const PASSWORD = 'admin-password';

/** `berth serve`, under a service manager that starts it again whenever it dies. */
export class ControlPlane {
  /** How long it stays down after its next death. */
  downtimeMs = 0;
  process;
  #world;
  #settings;
  #serving;
  #isStopping = false;

  constructor(world, settings) {
    this.#world = world;
    this.#settings = settings;
  }

  get isServing() {
    return this.#serving !== undefined && !this.#isStopping;
  }

  start() {
    const { kernel, trace, dataDir } = this.#world;
    const process = kernel.spawn('berth', { onDeath: () => this.#startAgain() });
    this.process = process;
    const options = {
      listen: LISTEN,
      dataDir,
      auth: { kind: 'builtin' },
      services: SERVICE_NAMES,
      adminPassword: PASSWORD,
      log: logOf(process, trace),
      clock: clockOf(process),
      ...this.#settings,
    };
    return process.run(async () => {
      this.#serving = await startControlPlane(options);
      trace.tell('berth is serving');
    });
  }

  /** As SIGTERM does. */
  stop() {
    const { process } = this;
    const serving = this.#serving;
    this.#isStopping = true;
    const giveUp = () => process.kernel.fail(new Error('The control plane hangs when it is stopped.'));
    void process.run(async () => {
      process.after(LONGEST_STOP_MS, giveUp);
      await serving.stop();
      process.fuse = 0;
    });
  }

  #startAgain() {
    const { trace, operator } = this.#world;
    trace.tell(this.#isStopping ? 'berth has stopped' : 'berth is killed');
    this.#serving = undefined;
    this.#isStopping = false;
    operator.after(this.downtimeMs, () => void this.start());
  }
}
