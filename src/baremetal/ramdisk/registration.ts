import { hashToken, newSecret } from '../../identity/index.ts';
import { type ApiError, badRequest, forbidden, notFound, type Reader } from '../../platform/index.ts';
import type { Baremetal } from '../context.ts';
import type { Node } from '../nodes/node.ts';
import { findNodeBy } from '../nodes/store.ts';
import { bmcAddressOf, plainAddress } from './addresses.ts';
import { RESTARTED } from './agent-client.ts';
import { bootMacOf, inventoryOf, macsOf } from './inventory.ts';
import type { Report } from './report.ts';
import { expectedNodesWithoutNics, findSession, nodeIdsWithMacs, type Session } from './session-store.ts';
import type { Sessions } from './sessions.ts';

interface Expected {
  readonly node: Node;
  readonly session: Session;
}

/** One answer for every cause, so that a stranger learns nothing of the nodes. */
function notExpected(): ApiError {
  return notFound('No node that waits for its ramdisk matches this request.');
}

/** Berth calls nobody but the caller itself, so only the port is taken from the URL. */
function callbackPort(callbackUrl: string, peer: string): number {
  const url = URL.canParse(callbackUrl) ? new URL(callbackUrl) : undefined;
  const isBare = url?.protocol === 'http:' && url.href === `${url.origin}/`;
  if (!isBare || plainAddress(url.hostname) !== peer) {
    throw badRequest(
      `The callback URL must be http, with the caller's own address ${peer}, and have no path.`,
    );
  }
  return Number(url.port || 80);
}

/** Decides what a machine boots, and whom Berth takes for a node's ramdisk. `peer` is the caller's IP address. */
export class Registration {
  readonly #bm: Baremetal;
  readonly #sessions: Sessions;

  constructor(bm: Baremetal, sessions: Sessions) {
    this.#bm = bm;
    this.#sessions = sessions;
  }

  /** Nothing if the machine should boot its disk. It has no node while only its BMC's address can tell which it is. */
  bootOf(mac: string, peer: string): Promise<{ readonly node: Node | undefined } | undefined> {
    return this.#bm.db.read(async (reader) => {
      const [nodeId] = await nodeIdsWithMacs(reader, [mac]);
      if (nodeId !== undefined) return this.expected(reader, nodeId, peer);
      const mayBeOne = (await expectedNodesWithoutNics(reader)).length > 0;
      return mayBeOne && (await this.#bm.networks.isBootAddress(reader, peer))
        ? { node: undefined }
        : undefined;
    });
  }

  /** Returns the id of the node that the report is about. */
  report(report: Report, peer: string): Promise<string> {
    return this.#bm.db.write(async (tx) => {
      const found = await this.expected(tx, await this.#reporterOf(tx, report), peer);
      if (!found || found.session.token !== null) throw notExpected();
      const change = { address: peer, inventory: JSON.stringify(inventoryOf(report)) };
      if (!(await this.#sessions.update(tx, found.session, change))) throw notExpected();
      return found.node.id;
    });
  }

  /** Only the first answer has the token. The agent asks again later, for the node's latest hints. */
  lookUp(
    macs: readonly string[],
    nodeId: string | undefined,
    peer: string,
  ): Promise<{ readonly node: Node; readonly token: string | undefined }> {
    return this.#bm.db.write(async (tx) => {
      const owners = await nodeIdsWithMacs(tx, macs);
      const found = await this.expected(tx, nodeId ?? (owners.length === 1 ? owners[0] : undefined), peer);
      if (!found) throw notExpected();
      const { node, session } = found;
      if (session.address === null && !owners.includes(node.id)) throw notExpected();
      if (session.token !== null) return { node, token: undefined };

      const token = newSecret();
      const change = { address: peer, token: this.#bm.nodes.secrets.seal(node.id, token) };
      return { node, token: (await this.#sessions.update(tx, session, change)) ? token : undefined };
    });
  }

  /** After the first, a heartbeat writes no row. */
  async heartbeat(
    nodeId: string,
    callbackUrl: string,
    token: string | null | undefined,
    peer: string,
  ): Promise<void> {
    const { db } = this.#bm;
    const { session } = (await db.read((reader) => this.expected(reader, nodeId, peer))) ?? {};
    const given = session && this.#sessions.tokenOf(session);
    if (!session || given === undefined) throw notExpected();
    if (token === null) {
      // The node's own address has an agent that was never given the token.
      await db.write((tx) => this.#sessions.update(tx, session, { failure: RESTARTED }));
    }
    if (!token || hashToken(token) !== hashToken(given))
      throw forbidden('The agent token is missing or wrong.');

    const port = callbackPort(callbackUrl, peer);
    if (port === session.port) this.#sessions.wake(nodeId);
    else await db.write((tx) => this.#sessions.update(tx, session, { port }));
  }

  /** Nothing unless the node waits for its ramdisk, and the caller can be that ramdisk. */
  async expected(reader: Reader, nodeId: string | undefined, peer: string): Promise<Expected | undefined> {
    const session = nodeId === undefined ? undefined : await findSession(reader, nodeId);
    if (!session || (session.address ?? peer) !== peer) return undefined;
    if (!(await this.#bm.networks.isBootAddress(reader, peer, session.node_id))) return undefined;
    const node = await findNodeBy(reader, 'id', session.node_id);
    return node && { node, session };
  }

  /** A machine is known by the NIC that it booted from, and one with no known NIC by its BMC alone. */
  async #reporterOf(reader: Reader, report: Report): Promise<string | undefined> {
    const bootMac = bootMacOf(report);
    const [owner] = await nodeIdsWithMacs(reader, bootMac === undefined ? [] : [bootMac]);
    if (owner !== undefined || (await nodeIdsWithMacs(reader, macsOf(report))).length > 0) return owner;

    const { bmc_address: v4, bmc_v6address: v6 } = report.inventory;
    const addresses = [v4, v6].map(plainAddress).filter((address) => address !== undefined);
    const candidates = await expectedNodesWithoutNics(reader);
    const [match, another] = candidates.filter((node) => addresses.includes(bmcAddressOf(node) ?? ''));
    return another ? undefined : match?.id;
  }
}
