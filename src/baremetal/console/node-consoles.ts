import type { Duplex } from 'node:stream';
import { policy } from '../../identity/index.ts';
import {
  allows,
  badRequest,
  type Caller,
  ConsoleTokens,
  conflict,
  messageOf,
  type Platform,
  unauthenticated,
} from '../../platform/index.ts';
import type { Hardware } from '../hardware.ts';
import { labelOf, type Node } from '../nodes/node.ts';
import type { Nodes } from '../nodes/nodes.ts';
import { findNode } from '../nodes/store.ts';
import { ConsoleSession } from './session.ts';
import { type ConsoleGrant, endsSessions, termsOf, whyBarred } from './terms.ts';

type Opener = (signal: AbortSignal) => Promise<Duplex>;

/** The serial consoles of nodes, for both the bare-metal and the compute API. */
export class NodeConsoles {
  readonly #platform: Platform;
  readonly #hardware: Hardware;
  readonly #tokens: ConsoleTokens<ConsoleGrant>;
  readonly #sessions = new Map<string, ConsoleSession>();

  constructor(platform: Platform, nodes: Nodes, hardware: Hardware) {
    this.#platform = platform;
    this.#hardware = hardware;
    this.#tokens = new ConsoleTokens(platform.clock);
    nodes.changed.register(async (tx, { before, after }) => {
      if (endsSessions(before, after)) tx.afterCommit(() => this.#revoke(after.id));
    });
    nodes.removing.register(async (tx, { id }) => tx.afterCommit(() => this.#revoke(id)));
  }

  /** Calls no BMC. Throws a 400 that says why the node has no console. */
  check(node: Node): void {
    this.#openerOf(node);
  }

  /** The caller may use the node, or else the server on it that is named. */
  issueToken(caller: Caller, node: Node, serverId: string | null = null): string {
    this.check(node);
    const isForAdmin = allows(caller, policy.node.administer);
    const grant = { nodeId: node.id, terms: termsOf(node), isForAdmin, serverId };
    const reason = whyBarred(node, grant);
    if (reason) throw conflict(reason);
    return this.#tokens.issue(node.id, grant);
  }

  /** The server for which a token was issued, while it is good. */
  serverOf(token: string): string | undefined {
    return this.#tokens.find(token)?.serverId ?? undefined;
  }

  /** The node's serial port. Destroying it leaves the session. */
  async connect(token: string): Promise<Duplex> {
    const nodeId = this.#tokens.find(token)?.nodeId;
    const node = nodeId && (await this.#platform.db.read((reader) => findNode(reader, nodeId)));
    // A change since that read has revoked the token by now, or else will end the session that is joined here.
    const grant = this.#tokens.find(token);
    if (!node || !grant || whyBarred(node, grant)) throw unauthenticated();
    return this.#sessionOf(node).join();
  }

  async stop(): Promise<void> {
    const sessions = [...this.#sessions.values()];
    for (const session of sessions) session.end();
    await Promise.all(sessions.map((session) => session.closed));
  }

  #revoke(nodeId: string): void {
    this.#tokens.revokeAll(nodeId);
    this.#sessions.get(nodeId)?.end();
  }

  #openerOf(node: Node): Opener {
    const refusal = (reason: string): Error => badRequest(`Node ${labelOf(node)} has no console: ${reason}.`);
    if (node.interfaces.console === 'no-console') throw refusal('its console_interface is no-console');
    const bmc = this.#hardware.bmcOf(node);
    if (!bmc.openConsole) throw refusal('serial-over-LAN needs an ipmi_address, and version 2.0 of IPMI');
    return bmc.openConsole.bind(bmc);
  }

  #sessionOf(node: Node): ConsoleSession {
    const earlier = this.#sessions.get(node.id);
    if (earlier && !earlier.hasEnded) return earlier;
    const open = this.#openerOf(node);
    const session = new ConsoleSession(async (signal) => {
      await earlier?.closed;
      return open(signal).catch((error) => {
        // A WebSocket's client is told only a status.
        this.#platform.log.warn(
          { nodeId: node.id, reason: messageOf(error) },
          'Cannot open a serial console',
        );
        throw error;
      });
    });
    this.#sessions.set(node.id, session);
    void session.closed.then(() => {
      if (this.#sessions.get(node.id) === session) this.#sessions.delete(node.id);
    });
    return session;
  }
}
