import type { Fleet } from '../../fleet/index.ts';
import { policy } from '../../identity/index.ts';
import { authorize, badRequest, type Caller } from '../../platform/index.ts';
import { DEFAULT_ZONE } from '../context.ts';

/** Where the caller wants a server, by name. */
export interface Destination {
  readonly zone: string | undefined;
  readonly host: string | undefined;
  readonly node: string | undefined;
  /** A forced host is used even when it is disabled. */
  readonly forced: boolean;
}

/** The tree that the search is confined to. */
export interface Target {
  readonly rootId: string;
  readonly forced: boolean;
}

/** Looks the names up once, before the request is accepted. Gives nothing if any host will do. */
export function resolveDestination(
  { directory }: Fleet,
  caller: Caller,
  destination: Destination,
): Target | undefined {
  const { zone, host: hostName, node: nodeName, forced } = destination;
  if (hostName !== undefined || nodeName !== undefined) {
    authorize(caller, forced ? policy.server.createOnForcedHost : policy.server.createOnRequestedHost);
  }
  if (zone !== undefined && zone !== DEFAULT_ZONE) {
    throw badRequest(`The requested availability zone is not available: there is no zone ${zone}.`);
  }

  const host = hostName === undefined ? undefined : directory.byName(hostName);
  if (hostName !== undefined && !host) throw badRequest(`Compute host ${hostName} could not be found.`);
  // A VM host has one node, which has the host's name.
  const nodeOwner = nodeName === undefined ? host : directory.byName(nodeName);
  if (nodeName !== undefined && !nodeOwner) throw badRequest(`Compute node ${nodeName} could not be found.`);
  if (host && nodeOwner !== host) throw badRequest(`Compute node ${nodeName} is not on host ${hostName}.`);
  return nodeOwner && { rootId: nodeOwner.providerId, forced };
}
