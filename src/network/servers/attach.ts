import { policy } from '../../identity/index.ts';
import {
  ApiError,
  authorize,
  badRequest,
  type Caller,
  conflict,
  flag,
  forbidden,
  type Transaction,
} from '../../platform/index.ts';
import { addressesOf } from '../addresses/store.ts';
import type { NetworkContext } from '../context.ts';
import { someNetworkIds } from '../networks/store.ts';
import { type Attachment, addPort, loadSite, SERVER_OWNER_PREFIX, UNATTACHED } from '../ports/lifecycle.ts';
import { getPort, type PortRow, updatePorts } from '../ports/store.ts';
import { reserveQuota } from '../quotas/limits.ts';
import { viewerOf } from '../resource/standard.ts';
import { DEFAULT_NAME } from '../security-groups/defaults.ts';
import { joinGroups } from '../security-groups/members.ts';
import type { NicRequest, PortOwner } from '../server-ports.ts';
import { cannotApplyGroups, findGroupId } from './groups.ts';

type NetworkNic = Extract<NicRequest, { networkId: string }>;

interface Subject {
  readonly portId?: string;
  readonly networkId?: string;
  readonly fixedIp?: string;
}

/** These are 400s in a boot, but keep their own status when an interface is attached later. */
const KEPT_LATER = new Set<string | undefined>([
  'NetworkNotFound',
  'PortNotFound',
  'IpAddressAlreadyAllocated',
]);

function asNovaRefusal(error: unknown, about: Subject): unknown {
  if (!(error instanceof ApiError)) return error;
  const { portId, networkId, fixedIp } = about;
  switch (error.code) {
    case 'OverQuota':
      return forbidden('Maximum number of ports exceeded');
    case 'NetworkNotFound':
      return badRequest(error.message);
    case 'PortNotFound':
      return badRequest(`Port id ${portId} could not be found.`);
    case 'InvalidIpForNetwork':
      return badRequest(`Fixed IP ${fixedIp} is not a valid ip address for network ${networkId}.`);
    case 'IpAddressAlreadyAllocated':
      return badRequest(`Fixed IP address ${fixedIp} is already in use.`);
    case 'IpAddressGenerationFailure':
      return badRequest(`No fixed IP addresses available for network: ${networkId}`);
    default:
      return error;
  }
}

/** Whether the request is for something that only one server can have. */
function isSpecific(nic: NicRequest): boolean {
  return 'portId' in nic || nic.fixedIp !== undefined;
}

function checkRequest(nics: readonly NicRequest[], serverCount: number): void {
  if (serverCount > 1 && nics.some(isSpecific)) {
    throw badRequest('Failed to launch instances: a port or a fixed IP can be given to one server only.');
  }
  const portIds = nics.flatMap((nic) => ('portId' in nic ? [nic.portId] : []));
  const repeated = portIds.find((id, index) => portIds.indexOf(id) !== index);
  if (repeated !== undefined) throw badRequest(`Port ID '${repeated}' was specified twice.`);
}

function attachment(owner: PortOwner, nicIndex: number, madeForServer: boolean): Attachment {
  return {
    ...UNATTACHED,
    device_id: owner.serverId,
    device_owner: SERVER_OWNER_PREFIX + owner.availabilityZone,
    server_id: owner.serverId,
    nic_index: nicIndex,
    made_for_server: flag(madeForServer),
  };
}

/** Gives the servers of one request their ports. */
export class Attacher {
  readonly #tx: Transaction;
  readonly #net: NetworkContext;
  readonly #caller: Caller;
  readonly #owners: readonly PortOwner[];
  /** Names or ids of security groups. */
  readonly #groups: readonly string[];
  /** Set for a server that exists already: the place of the new port among its others. */
  readonly #laterIndex: number | undefined;

  constructor(
    net: NetworkContext,
    tx: Transaction,
    caller: Caller,
    owners: readonly PortOwner[],
    groups: readonly string[],
    laterIndex?: number,
  ) {
    this.#laterIndex = laterIndex;
    this.#tx = tx;
    this.#net = net;
    this.#caller = caller;
    this.#owners = owners;
    this.#groups = groups;
  }

  async attach(request: readonly NicRequest[] | 'default' | 'auto'): Promise<void> {
    const [first] = this.#owners;
    if (!first) return;
    const nics = typeof request === 'string' ? await this.#implicitNics(first, request === 'auto') : request;
    checkRequest(nics, this.#owners.length);
    const groupIds = await this.#findGroups(first, nics);
    await this.#lock(nics);
    // Fixed addresses go first, or the choice of a free one might take them.
    const ordered = [...nics.entries()].sort(([, a], [, b]) => Number(isSpecific(b)) - Number(isSpecific(a)));
    for (const [position, nic] of ordered) {
      const index = this.#laterIndex ?? position;
      if ('portId' in nic) await this.#adoptPort(first, nic.portId, index);
      else await this.#inNovaTerms(nic, this.#makePorts(nic, index, groupIds));
    }
  }

  async #implicitNics({ projectId }: PortOwner, insist: boolean): Promise<NicRequest[]> {
    const ids = await someNetworkIds(this.#tx, { projectId }, 2);
    if (ids.length > 1) {
      const refuse = this.#laterIndex === undefined ? conflict : badRequest;
      throw refuse('Multiple possible networks found, use a Network ID to be more specific.');
    }
    if (ids.length === 0 && insist) {
      throw badRequest(
        `Unable to automatically allocate a network for project ${projectId}. Create one first.`,
      );
    }
    return ids.map((networkId) => ({ networkId }));
  }

  /** The groups for the new ports. A port that the caller supplies keeps its own. */
  async #findGroups({ projectId }: PortOwner, nics: readonly NicRequest[]): Promise<string[]> {
    const needsDefault = this.#groups.length === 0 && nics.some((nic) => 'networkId' in nic);
    const ids = new Set<string>();
    for (const group of needsDefault ? [DEFAULT_NAME] : this.#groups) {
      const id = await findGroupId(this.#net, this.#tx, projectId, group);
      if (!id) throw badRequest(`Security group ${group} not found.`);
      ids.add(id);
    }
    return [...ids];
  }

  /** Takes every lock that the rest of the boot needs from this module. */
  async #lock(nics: readonly NicRequest[]): Promise<void> {
    const networkIds: string[] = [];
    for (const nic of nics) {
      networkIds.push('portId' in nic ? (await this.#getPort(nic.portId)).network_id : nic.networkId);
    }
    const newPorts = nics.flatMap((nic) => ('portId' in nic ? [] : this.#owners));
    await this.#inNovaTerms({}, reserveQuota(this.#tx, 'port', newPorts));
    await this.#tx.lock('network', networkIds);
  }

  /** Gives the work's refusals, which are Neutron's, the status and wording that Nova gives them. */
  #inNovaTerms<Result>(about: Subject, work: Promise<Result>): Promise<Result> {
    return work.catch((error: unknown) => {
      const keepsStatus =
        this.#laterIndex !== undefined && error instanceof ApiError && KEPT_LATER.has(error.code);
      throw keepsStatus ? error : asNovaRefusal(error, about);
    });
  }

  #getPort(portId: string): Promise<PortRow> {
    return this.#inNovaTerms({ portId }, getPort(this.#tx, viewerOf(this.#caller, policy.port.read), portId));
  }

  async #makePorts(
    { networkId, fixedIp }: NetworkNic,
    index: number,
    groupIds: readonly string[],
  ): Promise<void> {
    const site = await loadSite(this.#tx, viewerOf(this.#caller, policy.network.read), networkId);
    if (site.subnets.length === 0) {
      throw badRequest(`Network ${networkId} requires a subnet in order to boot instances on.`);
    }
    // Some clients name the default group whatever the network, so that alone is no obstacle.
    if (!site.network.port_security_enabled && this.#groups.some((group) => group !== DEFAULT_NAME)) {
      throw cannotApplyGroups(`network ${networkId}`);
    }
    const fixedIps = fixedIp === undefined ? undefined : [{ address: fixedIp }];
    for (const owner of this.#owners) {
      authorize(this.#caller, policy.port.write, owner);
      const request = { projectId: owner.projectId, fixedIps };
      const held = attachment(owner, index, true);
      const port = await addPort(this.#net, this.#tx, this.#caller, site, request, held);
      if (port.port_security_enabled) await joinGroups(this.#tx, port.id, groupIds);
    }
  }

  async #adoptPort(owner: PortOwner, id: string, index: number): Promise<void> {
    const port = await this.#getPort(id);
    if (port.project_id !== owner.projectId) {
      throw badRequest(`Port ${id} not usable for instance ${owner.serverId}.`);
    }
    authorize(this.#caller, policy.port.write, owner);
    if (port.server_id !== null || port.node_id !== null || port.device_id !== '') {
      throw conflict(`Port ${id} is still in use.`);
    }
    if ((await addressesOf(this.#tx, [id])).length === 0) {
      throw badRequest(`Port ${id} requires a FixedIP in order to be used.`);
    }
    await updatePorts(this.#net, this.#tx, [id], attachment(owner, index, false));
  }
}
