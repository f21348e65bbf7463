import { policy } from '../../identity/index.ts';
import { authorize, badRequest, type Caller } from '../../platform/index.ts';
import type { Compute } from '../context.ts';

/** Where the caller wants a server, by name. */
export interface Destination {
  readonly zone: string | undefined;
  readonly host: string | undefined;
  readonly node: string | undefined;
  /** A forced host is used even when it is disabled, and whatever zones, groups and hints say. */
  readonly forced: boolean;
}

/** The tree that the search is confined to. */
export interface Target {
  readonly rootId: string;
  readonly forced: boolean;
  /** A bare-metal build that fails there may go on to another node. */
  readonly isFirstChoice?: boolean;
}

export interface ResolvedDestination {
  /** None if any host will do. */
  readonly target: Target | undefined;
  /** The zone that the server must stay in. */
  readonly zone: string | null;
}

/** For a virtual machine and a bare-metal server alike. */
export function checkDestination({ zones }: Compute, caller: Caller, destination: Destination): void {
  const { zone, host: hostName, node: nodeName, forced } = destination;
  if (hostName !== undefined || nodeName !== undefined) {
    authorize(caller, forced ? policy.server.createOnForcedHost : policy.server.createOnRequestedHost);
  }
  if (zone !== undefined && !forced && !zones.has(zone)) {
    throw badRequest(`The requested availability zone is not available: there is no zone ${zone}.`);
  }
}

/** Looks the names up once, before the request is accepted. */
export function resolveDestination(
  { fleet: { directory }, zones }: Compute,
  destination: Destination,
): ResolvedDestination {
  const { zone, host: hostName, node: nodeName, forced } = destination;
  const host = hostName === undefined ? undefined : directory.byName(hostName);
  if (hostName !== undefined && !host) throw badRequest(`Compute host ${hostName} could not be found.`);
  // A VM host has one node, which has the host's name.
  const nodeOwner = nodeName === undefined ? host : directory.byName(nodeName);
  if (nodeName !== undefined && !nodeOwner) throw badRequest(`Compute node ${nodeName} could not be found.`);
  if (host && nodeOwner !== host) throw badRequest(`Compute node ${nodeName} is not on host ${hostName}.`);

  const target = nodeOwner && { rootId: nodeOwner.providerId, forced };
  if (zone === undefined) return { target, zone: null };
  // The zone before a forced host may be wrong. Stored as given, it would bar every later move.
  return { target, zone: nodeOwner && forced ? zones.of(nodeOwner.id) : zone };
}
