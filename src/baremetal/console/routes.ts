import { policy } from '../../identity/index.ts';
import {
  parseBoolean,
  Reply,
  type Route,
  route,
  type SocketRoute,
  serialSocket,
  serialSocketUrl,
  strict,
} from '../../platform/index.ts';
import { urlOf, yesOrNo } from '../api/wire.ts';
import type { Baremetal } from '../context.ts';
import { lockNode, requireNode } from '../nodes/access.ts';

const SOCKET_PATH = '/berth/v1/node-console';
// Reading gives a token with which one can type, so it takes more than a reader.
const CONSOLE = { path: '/v1/nodes/:id/states/console', access: policy.node.use } as const;

export function consoleSocket({ consoles, clock }: Baremetal): SocketRoute {
  return serialSocket(SOCKET_PATH, (token) => consoles.connect(token), clock);
}

export function consoleRoutes(bm: Baremetal): Route[] {
  const { db, consoles } = bm;
  return [
    route({
      ...CONSOLE,
      method: 'GET',
      async handle({ caller, params, origin }) {
        const node = await db.read((reader) => requireNode(reader, caller, CONSOLE.access, params.id));
        if (!node.console_enabled) return { console_enabled: false, console_info: null };
        const url = serialSocketUrl(origin, SOCKET_PATH, consoles.issueToken(caller, node));
        return { console_enabled: true, console_info: { type: 'serial', url } };
      },
    }),
    route({
      ...CONSOLE,
      method: 'PUT',
      body: strict({ enabled: yesOrNo }),
      async handle(request) {
        const { body, caller, params } = request;
        const isEnabled = parseBoolean('enabled', body.enabled);
        await db.write(async (tx) => {
          const node = await lockNode(bm, tx, caller, CONSOLE.access, params.id);
          if (isEnabled) consoles.check(node);
          if (isEnabled !== node.console_enabled)
            await bm.nodes.save(tx, node, { console_enabled: isEnabled });
        });
        const location = urlOf(request, `nodes/${encodeURIComponent(params.id)}/states/console`);
        return new Reply({ status: 202, headers: { location } });
      },
    }),
  ];
}
