import type { Duplex } from 'node:stream';
import { findNode } from '../../baremetal/index.ts';
import { policy } from '../../identity/index.ts';
import {
  ApiError,
  authorize,
  type Caller,
  ConsoleTokens,
  conflict,
  notFound,
  sleep,
  unauthenticated,
} from '../../platform/index.ts';
import { SERIAL_CHANNEL } from '../../protocol/index.ts';
import type { Compute } from '../context.ts';
import { readServer } from '../servers/lookup.ts';
import { requireLiveHost } from '../servers/requests.ts';
import { POWER_STATE } from '../servers/states.ts';
import { findServer, type Server } from '../servers/store.ts';

const VERB = 'get_serial_console';
const MOST_SESSIONS_OF_SERVER = 8;
const RECHECK_MS = 5000;

/** What a token opens: one server's console, for as long as the server stays on one host. */
interface ConsoleGrant {
  readonly serverId: string;
  readonly hostId: string;
}

function requireRunning(server: Server): void {
  if (server.power_state === POWER_STATE.running || server.power_state === POWER_STATE.paused) return;
  throw conflict(`Cannot '${VERB}' instance ${server.id} while it is in vm_state ${server.vm_state}`);
}

/** The consoles of guests. That of a server on a node is the bare-metal module's, tokens and all. */
export class Consoles {
  readonly #compute: Compute;
  readonly #tokens: ConsoleTokens<ConsoleGrant>;
  readonly #sessionCounts = new Map<string, number>();

  constructor(compute: Compute) {
    this.#compute = compute;
    this.#tokens = new ConsoleTokens(compute.clock);
  }

  async issueToken(caller: Caller, id: string): Promise<string> {
    const server = await readServer(this.#compute, caller, policy.server.readConsole, id);
    if (server.node_id !== null) return this.#issueOnNode(caller, server, server.node_id);
    const hostId = requireLiveHost(this.#compute, server, VERB);
    requireRunning(server);
    return this.#tokens.issue(id, { serverId: id, hostId });
  }

  async showToken(caller: Caller, token: string): Promise<{ serverId: string; hostId?: string }> {
    authorize(caller, policy.server.readHost);
    const serverId = this.#compute.baremetal.consoles.serverOf(token);
    if (serverId) return { serverId };
    const grant = await this.#validGrant(token);
    if (!grant) throw notFound('Token not found');
    return grant;
  }

  /** The guest's serial port. Destroying it ends the session. */
  async connect(token: string): Promise<Duplex> {
    const nodeConsoles = this.#compute.baremetal.consoles;
    if (nodeConsoles.serverOf(token)) return nodeConsoles.connect(token);
    const grant = await this.#validGrant(token);
    if (!grant) throw unauthenticated();
    const endSession = this.#beginSession(grant.serverId);
    const { agents, pipes } = this.#compute.fleet;
    const pipe = pipes.toHost(grant.hostId);
    const close = (): void => {
      pipe.close();
      endSession();
    };
    const askHost = async (): Promise<void> => {
      const answer = await agents.query(grant.hostId, {
        kind: 'open-serial',
        guestId: grant.serverId,
        pipe: pipe.id,
      });
      if ('value' in answer) return;
      // The host's own words may name its files.
      this.#compute.log.warn(
        { serverId: grant.serverId, reason: answer.failure },
        'Cannot open a serial console',
      );
      throw conflict('The serial port cannot be opened. The guest may not be running.');
    };
    try {
      const [port] = await Promise.all([pipe.open(SERIAL_CHANNEL), askHost()]);
      if (port.destroyed) throw conflict('The serial port closed at once.');
      port.once('close', close);
      void this.#closeWhenGone(grant, port);
      return port;
    } catch (error) {
      close();
      throw error;
    }
  }

  async #issueOnNode(caller: Caller, server: Server, nodeId: string): Promise<string> {
    requireRunning(server);
    const node = await this.#compute.db.read((reader) => findNode(reader, nodeId));
    if (node?.server_id !== server.id)
      throw conflict(`Cannot '${VERB}' instance ${server.id}: it has left its node.`);
    return this.#compute.baremetal.consoles.issueToken(caller, node, server.id);
  }

  /** Returns the function that ends it. */
  #beginSession(serverId: string): () => void {
    const counts = this.#sessionCounts;
    const open = counts.get(serverId) ?? 0;
    if (open >= MOST_SESSIONS_OF_SERVER) throw new ApiError(429, 'The server has too many open consoles.');
    counts.set(serverId, open + 1);
    return () => {
      const left = (counts.get(serverId) ?? 1) - 1;
      if (left > 0) counts.set(serverId, left);
      else counts.delete(serverId);
    };
  }

  async #validGrant(token: string): Promise<ConsoleGrant | undefined> {
    const grant = this.#tokens.find(token);
    return grant && (await this.#isStillThere(grant)) ? grant : undefined;
  }

  async #isStillThere({ serverId, hostId }: ConsoleGrant): Promise<boolean> {
    const server = await this.#compute.db.read((reader) => findServer(reader, serverId));
    return server?.host_id === hostId;
  }

  /** A host closes the port when its guest ends. This is for a host that is never told, such as one forced down. */
  async #closeWhenGone(grant: ConsoleGrant, port: Duplex): Promise<void> {
    const closed = new AbortController();
    port.once('close', () => closed.abort());
    try {
      do await sleep(this.#compute.clock, RECHECK_MS, closed.signal);
      while (!port.destroyed && (await this.#isStillThere(grant)));
    } catch (error) {
      this.#compute.log.warn(
        { err: error, serverId: grant.serverId },
        'A console could not be checked, so it was closed',
      );
    }
    port.destroy();
  }
}
