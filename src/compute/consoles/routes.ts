import { policy } from '../../identity/index.ts';
import {
  badRequest,
  type Caller,
  type RequestContext,
  type Route,
  route,
  serialSocketUrl,
  strict,
  Type,
} from '../../platform/index.ts';
import type { Compute } from '../context.ts';
import { readServer } from '../servers/lookup.ts';
import type { Consoles } from './consoles.ts';

export const SERIAL_PATH = '/berth/v1/serial-console';

type Request = RequestContext & { caller: Caller; params: { id: string } };

const { readConsole } = policy.server;
const OLD_ACTION = {
  method: 'POST',
  path: '/v2.1/servers/:id/action',
  until: '2.5',
  access: readConsole,
} as const;
const GRAPHICAL = { 'os-getVNCConsole': 'vnc', 'os-getSPICEConsole': 'spice', 'os-getRDPConsole': 'rdp' };
const KIND = Type.String({ maxLength: 255 });

function tokenRoute({ fleet }: Compute, consoles: Consoles): Route {
  return route({
    method: 'GET',
    path: '/v2.1/os-console-auth-tokens/:token',
    access: policy.server.readHost,
    async handle({ caller, params, version }) {
      if (!version.atLeast('2.31'))
        throw badRequest('Before microversion 2.31, only RDP tokens can be looked up.');
      const { serverId, hostId } = await consoles.showToken(caller, params.token);
      const host = fleet.directory.byId(hostId ?? '')?.name ?? null;
      // The host dials in, so there is no port on it to name.
      return { console: { instance_uuid: serverId, host, port: 0, internal_access_path: null } };
    },
  });
}

export function consoleRoutes(compute: Compute, consoles: Consoles): Route[] {
  const serialUrl = async ({ caller, params, origin }: Request): Promise<string> => {
    const token = await consoles.issueToken(caller, params.id);
    return serialSocketUrl(origin, SERIAL_PATH, token);
  };
  const refuse = async ({ caller, params }: Request, kind: string): Promise<never> => {
    await readServer(compute, caller, readConsole, params.id);
    throw badRequest(`Unavailable console type ${kind}. Berth has only the serial console.`);
  };
  return [
    route({
      ...OLD_ACTION,
      action: 'os-getSerialConsole',
      body: strict({ 'os-getSerialConsole': strict({ type: Type.Enum(['serial']) }) }),
      handle: async (request) => ({ console: { type: 'serial', url: await serialUrl(request) } }),
    }),
    ...Object.entries(GRAPHICAL).map(([action, kind]) =>
      route({ ...OLD_ACTION, action, handle: (request) => refuse(request, kind) }),
    ),
    route({
      method: 'POST',
      path: '/v2.1/servers/:id/remote-consoles',
      since: '2.6',
      access: readConsole,
      body: strict({ remote_console: strict({ protocol: KIND, type: KIND }) }),
      async handle(request) {
        const { protocol, type } = request.body.remote_console;
        if (protocol !== 'serial' || type !== 'serial') return refuse(request, `${type} over ${protocol}`);
        return { remote_console: { protocol, type, url: await serialUrl(request) } };
      },
    }),
    tokenRoute(compute, consoles),
  ];
}
