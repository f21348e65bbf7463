import { policy } from '../../identity/index.ts';
import { notFound, optional, type Route, route, unsupported, wholeNumberText } from '../../platform/index.ts';
import type { Compute } from '../context.ts';
import { novaQuery } from '../wire.ts';
import { readServer, showServer } from './lookup.ts';
import { addressesView } from './views.ts';

const { read, write } = policy.server;

function addressRoutes(compute: Compute): Route[] {
  return [
    route({
      method: 'GET',
      path: '/v2.1/servers/:id/ips',
      access: read,
      async handle({ caller, params }) {
        return { addresses: addressesView(await showServer(compute, caller, params.id), 'short') };
      },
    }),
    route({
      method: 'GET',
      path: '/v2.1/servers/:id/ips/:network',
      access: read,
      async handle({ caller, params: { id, network } }) {
        const addresses = addressesView(await showServer(compute, caller, id), 'short');
        if (!Object.hasOwn(addresses, network))
          throw notFound('Instance is not a member of specified network');
        return { [network]: addresses[network] };
      },
    }),
  ];
}

/** Upstream, a guest posts this password to the metadata service. Berth has none, so it is always empty. */
function passwordRoutes(compute: Compute): Route[] {
  const path = '/v2.1/servers/:id/os-server-password';
  return [
    route({
      method: 'GET',
      path,
      access: read,
      async handle({ caller, params }) {
        await readServer(compute, caller, read, params.id);
        return { password: '' };
      },
    }),
    route({
      method: 'DELETE',
      path,
      access: write,
      async handle({ caller, params }) {
        await readServer(compute, caller, write, params.id);
      },
    }),
  ];
}

/** Clients list a server's volumes in passing, so having none must not be an error. */
function volumeRoutes(compute: Compute): Route[] {
  const path = '/v2.1/servers/:id/os-volume_attachments';
  const missing = (method: 'GET' | 'PUT' | 'DELETE'): Route => {
    const access = method === 'GET' ? read : write;
    return route({
      method,
      path: `${path}/:volumeId`,
      access,
      async handle({ caller, params: { id, volumeId } }) {
        await readServer(compute, caller, access, id);
        throw notFound(
          `Instance ${id} is not attached to volume ${volumeId}. Berth does not support volumes.`,
        );
      },
    });
  };
  return [
    route({
      method: 'GET',
      path,
      access: read,
      query: novaQuery({ limit: optional(wholeNumberText), offset: optional(wholeNumberText) }),
      async handle({ caller, params }) {
        await readServer(compute, caller, read, params.id);
        return { volumeAttachments: [] };
      },
    }),
    route({
      method: 'POST',
      path,
      access: write,
      async handle({ caller, params }) {
        await readServer(compute, caller, write, params.id);
        throw unsupported('volumes');
      },
    }),
    missing('GET'),
    missing('PUT'),
    missing('DELETE'),
  ];
}

/** The parts of a server that have a URL of their own, and that its user cannot set. */
export function partRoutes(compute: Compute): Route[] {
  return [
    ...addressRoutes(compute),
    ...passwordRoutes(compute),
    ...volumeRoutes(compute),
    route({
      method: 'GET',
      path: '/v2.1/servers/:id/topology',
      since: '2.78',
      access: read,
      async handle({ caller, params }) {
        await readServer(compute, caller, read, params.id);
        // Flavors that ask for NUMA nodes or huge pages are refused, so no guest has either.
        return { nodes: [], pagesize_kb: null };
      },
    }),
  ];
}
